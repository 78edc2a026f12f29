#include "event/helpers/helper.h"

#include "event/type.h"

static const struct helper *find_helper(struct view name)
{
	static const struct helper *const tables[] = {
		tracer_helpers, buffer_helpers,   number_helpers, block_helpers, scsi_helpers,
		nvme_helpers,   blktrace_helpers, xhci_helpers,   usb_helpers,   driver_helpers,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct helper *helper = tables[i]; helper->names; helper++) {
			if (is_listed(name, helper->names))
				return helper;
		}
	}
	return NULL;
}

struct helper_binding helper_bind(struct view name, size_t arg_count)
{
	struct helper_binding binding = { .helper = find_helper(name) };
	struct view params = view_of(binding.helper ? binding.helper->params : ""), param;
	size_t most = 0;

	for (; take_until(&params, ' ', &param); most++) {
		binding.pointers |= (uint8_t)((param.data[0] == '*') << binding.count);
		if (param.data[0] != '[')
			binding.count++;
	}
	if (arg_count < binding.count || arg_count > most)
		return (struct helper_binding){ 0 };
	binding.rooms = (uint8_t)(arg_count - binding.count);
	return binding;
}

bool helper_run(const struct helper_binding *binding, const struct value *args,
                struct helper_call *call)
{
	char *start = call->out->at;

	call->helper = binding->helper;
	call->room = binding->rooms ? args[0] : number_value(0);
	call->args = args + binding->rooms;
	for (unsigned i = 0; i < binding->count; i++) {
		bool is_pointer = binding->pointers >> i & 1;

		if (call->args[i].kind != (is_pointer ? VALUE_BYTES : VALUE_NUMBER))
			return false;
		if (is_pointer)
			call->pointer = call->args[i];
	}
	call->helper->run(call);
	if (call->failed)
		call->out->at = start;
	return !call->failed;
}
