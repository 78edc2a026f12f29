/*
 * An URB's status is set only after the record of its giveback. So it is taken from the
 * controller's event for that endpoint, which the same interrupt handler has recorded before.
 */
#include "analysis/spans/engine.h"

#define TRANSFER_EVENT 32
#define CONTROL_ENDPOINT 0
#define ISOCHRONOUS_ENDPOINT 1 /* it has a status for each packet instead */
#define ENDPOINT_BITS 5

/* By completion code, as handle_tx_event() has them. */
static const int errors[] = {
	[2] = LINUX_ENOSR,  [3] = LINUX_EOVERFLOW, [4] = LINUX_EPROTO,
	[5] = LINUX_EILSEQ, [6] = LINUX_EPIPE,     [36] = LINUX_EPROTO,
};

void act_usb_event(const struct hit *hit)
{
	uint64_t control = hit_integer(hit, FIELD_FLAGS),
		 code = hit_integer(hit, FIELD_STATUS) >> 24;
	uint64_t endpoint = control >> 24 << ENDPOINT_BITS | (control >> 16 & 0x1f);
	int error = code < ARRAY_SIZE(errors) ? errors[code] : 0;
	struct usb_failure *failure = &hit->cpu->usb_failure;

	/* The driver retries some errors, and then a later event decides. */
	if ((control >> 10 & 0x3f) == TRANSFER_EVENT && (error || endpoint == failure->endpoint))
		*failure = (struct usb_failure){ hit->model->generation, endpoint, error };
}

void act_give_back(const struct hit *hit)
{
	uint64_t type = hit_integer(hit, FIELD_TYPE);
	uint64_t endpoint = hit_integer(hit, FIELD_DEVICE) << ENDPOINT_BITS |
	                    hit_integer(hit, FIELD_ENDPOINT) << 1 |
	                    (type == CONTROL_ENDPOINT || hit_integer(hit, FIELD_IS_IN));
	struct usb_failure *failure = &hit->cpu->usb_failure;
	struct open_span *span = keyed_find(hit, key_of(hit));

	if (failure->error && failure->endpoint == endpoint) {
		if (span && type != ISOCHRONOUS_ENDPOINT && failure->generation == span->generation)
			span->is.result = -failure->error;
		failure->error = 0;
	}
	act_end(hit);
}
