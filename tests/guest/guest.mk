# `make check-kernel` boots Debian's kernels under QEMU, and holds our text against theirs.
# `tests/guest/check --help` lists the KERNELS. Another architecture needs its QEMU and its cross compiler.

KERNELS ?= x86_64-6.12

.PHONY: check-kernel

check-kernel: $(BUILD)/ftdecode
	@.ci/packages check check-kernel
	tests/guest/check --decoder $< $(KERNELS)
