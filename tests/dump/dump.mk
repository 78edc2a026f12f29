# The crash dump among the fixtures, for tests in C, and the seeds for fuzzing the walk over one.

DUMP_FIXTURE := $(BUILD)/fixtures/dump/vmcore

$(DUMP_FIXTURE): fixtures/dump/x86_64-6.12.tar.xz | have-test-tools
	@mkdir -p $(@D) && tar -xmJf $< -C $(@D)

test-unit: $(DUMP_FIXTURE)

FUZZ_SEEDS_dump := $(addprefix $(BUILD)/fuzz/images/,little-64 little-64-relative big-32 elf lzo flattened)

$(FUZZ_SEEDS_dump) &: tests/dump/miniature.py
	python3 $< $(@D)
