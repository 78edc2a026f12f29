#include "event/helpers/helper.h"

const struct helper *helper_find(struct view name)
{
	static const struct helper *const tables[] = {
		buffer_helpers, number_helpers, block_helpers,    scsi_helpers,     nvme_helpers,
		libata_helpers, tracer_helpers, blktrace_helpers, argument_helpers, word_helpers,
		xhci_helpers,   dwc3_helpers,   usb_helpers,      driver_helpers,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct helper *helper = tables[i]; helper->name; helper++) {
			if (view_is(name, helper->name))
				return helper;
		}
	}
	return NULL;
}
