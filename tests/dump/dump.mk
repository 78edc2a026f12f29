# The crash dump among the fixtures, for tests in C, and those of a miniature kernel.

DUMP_FIXTURE := $(BUILD)/fixtures/dump/vmcore

$(DUMP_FIXTURE): fixtures/dump/x86_64-6.12.tar.xz | have-test-tools
	@mkdir -p $(@D) && tar -xmJf $< -C $(@D)

MINIATURE := $(BUILD)/fixtures/miniature
MINIATURE_DUMPS := $(addprefix $(MINIATURE)/,orc frame-pointers arm64)
FUZZ_SEEDS_dump := $(addprefix $(MINIATURE)/,little-64 little-64-relative big-32 elf lzo flattened sides)

$(MINIATURE_DUMPS) $(FUZZ_SEEDS_dump) &: tests/dump/miniature.py tests/dump/hung.py fixtures/dump/forms.py
	python3 $< $(@D)

test-unit: $(DUMP_FIXTURE) $(MINIATURE_DUMPS)
