/* Expected text is from captures of Linux 6.12, or worked out from the kernel's source. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "event/helpers/helper.h"

#define V5_10 LINUX(5, 10, 223)
#define V6_1 LINUX(6, 1, 176)
#define V6_12 LINUX(6, 12, 117)
#define V7_3 LINUX(7, 3, 8)
#define REFUSED "(refused)"

#define SEQ number_value(0)
#define N(number) number_value(number)
#define BYTES(size, ...) bytes_value((const uint8_t[size]){ __VA_ARGS__ }, size)

#define EXPECT(expected, version, helper, ...)                                                     \
	do {                                                                                       \
		char buffer[256 + TEXT_SLACK];                                                     \
		const struct value args[] = { __VA_ARGS__ };                                       \
		assert_string_equal(run(buffer, version, #helper, args, ARRAY_SIZE(args)),         \
		                    expected);                                                     \
	} while (0)
#define CDB(expected, version, ...)                                                                \
	EXPECT(expected, version, scsi_trace_parse_cdb, SEQ, BYTES(__VA_ARGS__), N(0))
#define NVME(expected, version, set, opcode, ...)                                                  \
	EXPECT(expected, version, nvme_trace_parse_##set##_cmd, SEQ, N(opcode),                    \
	       BYTES(24, __VA_ARGS__))
#define ATA(expected, what, bits) EXPECT(expected, V6_12, libata_trace_parse_##what, SEQ, N(bits))
#define SUBCMD(expected, command, feature, hob_nsect)                                              \
	EXPECT(expected, V6_12, libata_trace_parse_subcmd, SEQ, N(command), N(feature),            \
	       N(hob_nsect))

#define ZEROS "00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00"

static const char *run(char *buffer, uint32_t version, const char *name, const struct value *args,
                       size_t count)
{
	struct machine machine = { .version = version };
	struct text out = { .start = buffer, .at = buffer, .end = buffer + 256 };
	struct helper_call call = { .machine = &machine, .out = &out };
	struct helper_binding binding = helper_bind(view_of(name), count);

	if (!helper_run(&binding, args, &call)) {
		assert_int_equal(text_size(&out), 0);
		return REFUSED;
	}
	*out.at = '\0';
	assert_int_equal(strlen(buffer), text_size(&out));
	return buffer;
}

static void block_ops_follow_the_release(void **state)
{
	(void)state;
	EXPECT("WRITE", V6_12, blk_op_str, N(0x100000001));
	EXPECT("UNKNOWN", V6_12, blk_op_str, N(4));
	EXPECT("SCSI_IN", V5_10, blk_op_str, N(32));
	EXPECT("UNKNOWN", V6_1, blk_op_str, N(32));
	EXPECT("WRITE_SAME", V5_10, blk_op_str, N(7));
	EXPECT("UNKNOWN", LINUX(6, 1, 148), blk_op_str, N(7));
	EXPECT("ZONE_APPEND", V6_1, blk_op_str, N(7));
	EXPECT("ZONE_APPEND", V5_10, blk_op_str, N(13));
	EXPECT("ZONE_RESET", LINUX(6, 12, 42), blk_op_str, N(13));
	EXPECT("ZONE_FINISH", LINUX(6, 12, 43), blk_op_str, N(13));
	EXPECT("ZONE_CLOSE", LINUX(6, 12, 58), blk_op_str, N(13));
	EXPECT("ZONE_RESET", LINUX(6, 13, 0), blk_op_str, N(13));
	EXPECT("ZONE_CLOSE", 0, blk_op_str, N(13));
}

static void scsi_transfers_print_their_extent(void **state)
{
	(void)state;
	CDB("lba=2 txlen=2 protect=0", V6_12, 10, 0x28, 0, 0, 0, 0, 2, 0, 0, 2, 0);
	CDB("lba=26624 txlen=96 protect=0", V6_12, 10, 0x2a, 0, 0, 0, 0x68, 0, 0, 0, 0x60, 0);
	CDB("-", V6_12, 10, 0x35);
	CDB("lba=2097151 txlen=256", V6_12, 6, 0x08, 0xff, 0xff, 0xff, 0);
	CDB("lba=4294967296 txlen=8 protect=1 unmap=1", V6_12, 16, 0x93, 0x28, [5] = 1, [13] = 8);
	CDB("lba=1 txlen=3 boundary_size=2", V6_12, 16, 0x9c, [9] = 1, [11] = 2, [13] = 3);
	CDB("-", V6_1, 16, 0x9c);
	CDB("regions=1", V6_12, 10, 0x42, [8] = 24);
	CDB("regions=268435455", V6_12, 10, 0x42);
}

static void scsi_service_actions_print_their_name(void **state)
{
	(void)state;
	CDB("READ_CAPACITY_16 lba=0 alloc_len=32", V6_12, 16, 0x9e, 0x10, [13] = 32);
	CDB("REPORT_TARGET_PORT_GROUPS alloc_len=256", V6_12, 12, 0xa3, 0x2a, [8] = 1);
	CDB("REPORT_ZONES zone=0 alloc_len=0 options=1 partial=1", V6_12, 16, 0x95, [14] = 0xc1);
	CDB("UNKNOWN", V6_12, 16, 0x94, 5);
	CDB("READ_32 lba=1 txlen=3 protect=0 ei_lbrt=2", V6_12, 32,
	    0x7f, [9] = 9, [19] = 1, [23] = 2, [31] = 3);
	CDB("-", V6_12, 32, 0x7f, [8] = 1, [9] = 9);
}

static void nvme_commands_print_their_fields(void **state)
{
	(void)state;
	NVME("slba=327730, len=1023, ctrl=0x0, dsmgmt=0, reftag=0", V6_12, nvm, 1, 0x32, 0,
	     5, [8] = 0xff, 3);
	NVME("cdw10=" ZEROS, V6_12, nvm, 0, 0);
	NVME("cns=1, ctrlid=258", V6_12, admin, 0x106, 1, 0, 2, 1);
	NVME("fid=0x7, sv=0x8, cdw11=0x1", V6_12, admin, 9, 7, 0, 0, 0x88, 1);
	NVME("attrib=1, ofst=0x14", V6_12, fabrics, 4, 1, [4] = 0x14);
	EXPECT("disk=nvme0n1, ", V6_12, nvme_trace_disk_name, SEQ, bytes_value("nvme0n1\0x", 9));
	EXPECT("", V6_12, nvme_trace_disk_name, SEQ, BYTES(32, 0));
}

static void nvme_commands_follow_the_release(void **state)
{
	(void)state;
	NVME("fid=0x7 sel=0x1 cdw11=0x0", V5_10, admin, 0x0a, 7, 9);
	NVME("fid=0x7, sel=0x1, cdw11=0x0", V6_1, admin, 0x0a, 7, 9);
	NVME("cdw10=" ZEROS, V5_10, admin, 0x80, 0);
	NVME("lbaf=1, mset=1, pi=1, pil=1, ses=1", V6_1, admin, 0x80, 0x31, 0x13);
	NVME("lbaf=17, mset=1, pi=1, pil=1, ses=1", V6_12, admin, 0x80, 0x31, 0x13);
	NVME("slba=0, zsa=4, all=1", V6_1, nvm, 0x79, [12] = 4, 1);
	NVME("slba=0, zsa=4:reset zone, all=1", V6_12, nvm, 0x79, [12] = 4, 1);
	NVME("slba=0, zsa=17:reserved, all=0", V6_12, nvm, 0x79, [12] = 17);
	NVME("cdw10=" ZEROS, V6_1, nvm, 0x11, 0);
	NVME("racqa=1, iekey=1, rtype=0", V6_12, nvm, 0x11, 9);
	NVME("racqa=1:preempt, iekey=1, rtype=0:reserved", V7_3, nvm, 0x11, 9);
	NVME("specific=" ZEROS, V5_10, fabrics, 5, 0);
	NVME("spsp0=01, spsp1=02, secp=e9, tl=16", V6_1, fabrics, 5, 0, 1, 2, 0xe9, 16);
}

static void commands_that_are_cut_short_are_refused(void **state)
{
	(void)state;
	EXPECT(REFUSED, V6_12, scsi_trace_parse_cdb, SEQ, bytes_value("", 0), N(0));
	CDB(REFUSED, V6_12, 8, 0x28);
	CDB(REFUSED, V6_12, 1, 0x9e);
	CDB(REFUSED, V6_12, 13, 0x9e, 0x10);
	CDB(REFUSED, V6_12, 9, 0x7f);
	EXPECT(REFUSED, V6_12, nvme_trace_parse_nvm_cmd, SEQ, N(2), BYTES(19, 0));
	EXPECT(REFUSED, V6_12, nvme_trace_parse_nvm_cmd, SEQ, N(0), BYTES(23, 0));
	EXPECT(REFUSED, V6_12, nvme_trace_disk_name, SEQ, bytes_value("", 0));
}

static void ata_flags_print_in_braces(void **state)
{
	(void)state;
	ATA("{ DRDY DSC }", status, 0x50);
	ATA("{ }", status, 0x100);
	ATA("{ INTR ACTIVE }", host_stat, 5);
	ATA("f{ ACTIVE DMAMAP IO }", qc_flags, 0xf);
	ATA("10000{ FAILED }", qc_flags, 0x10000);
	ATA("0", qc_flags, 0x100000000);
	ATA("2{ RESET }", eh_action, 2);
	ATA("7{ REVALIDATE RESET }", eh_action, 7);
	ATA("40{ }", eh_action, 0x40);
	ATA("401{ DEV NCQ }", eh_err_mask, 0x401);
	ATA("17{ LBA48 ISADDR DEV LBA }", tf_flags, 0x17);
}

static void ata_subcommands_come_from_the_right_register(void **state)
{
	(void)state;
	SUBCMD(" DATASET_MANAGEMENT", 0x64, 2, 0xa0);
	SUBCMD("", 0x64, 0, 0x40);
	SUBCMD(" OPEN_ZONE", 0x9f, 3, 1);
	SUBCMD("", 0x60, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(block_ops_follow_the_release),
		cmocka_unit_test(scsi_transfers_print_their_extent),
		cmocka_unit_test(scsi_service_actions_print_their_name),
		cmocka_unit_test(nvme_commands_print_their_fields),
		cmocka_unit_test(nvme_commands_follow_the_release),
		cmocka_unit_test(commands_that_are_cut_short_are_refused),
		cmocka_unit_test(ata_flags_print_in_braces),
		cmocka_unit_test(ata_subcommands_come_from_the_right_register),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
