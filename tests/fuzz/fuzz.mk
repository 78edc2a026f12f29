# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS; `make fuzz-pages` runs one.
# A failing input is left in $(BUILD)/fuzz/failures. Once it is fixed, it belongs in tests/fuzz/findings.
# A new target is a file tests/fuzz/targets/NAME.c. Its seeds are the files in FUZZ_SEEDS_NAME, which make
# builds first, and FUZZ_FLAGS_NAME holds its flags for libFuzzer.

FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?=
FUZZ_FIXTURES ?= $(patsubst %/per_cpu,%,$(wildcard fixtures/*/per_cpu)) $(UNPACKED_FIXTURES:%/expected.txt=%)
BUNDLE_TARGETS := pages formats sides tracedat
FILE_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_TARGETS := $(BUNDLE_TARGETS) $(FILE_TARGETS)
FUZZ := $(BUILD)/fuzz

FUZZ_CC = clang -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all -pthread
FUZZ_COMPILE = $(FUZZ_CC) $(BASE_FLAGS) $(LIBRARY_FLAGS) $(WARNINGS) -MMD -MP
FUZZ_SOURCES := $(filter-out src/save/% src/api/save.c tests/fuzz/target.c,$(LIBRARY_SOURCES) $(wildcard tests/fuzz/*.c))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(FUZZ)/%.o)

.PHONY: fuzz have-fuzzer $(FUZZ_TARGETS:%=fuzz-%)

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

have-fuzzer: have-libraries
	@.ci/packages check fuzz

# Only the library's coverage guides the search. Tracing the comparisons of a scan for pages is too slow.
$(FUZZ_OBJECTS): $(FUZZ)/%.o: %.c | have-fuzzer
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) $(if $(filter src/%,$<),-fsanitize=fuzzer-no-link) \
		$(if $(filter src/ring/% src/base/% src/text/%,$<),-fno-sanitize-coverage=trace-cmp) -c $< -o $@

$(FILE_TARGETS:%=$(FUZZ)/%.o): $(FUZZ)/%.o: tests/fuzz/targets/%.c | have-fuzzer
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -Itests -c $< -o $@

$(BUNDLE_TARGETS:%=$(FUZZ)/%.o): $(FUZZ)/%.o: tests/fuzz/target.c | have-fuzzer
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -DTARGET='"$*"' -c $< -o $@

$(FUZZ_TARGETS:%=$(FUZZ)/%): %: %.o $(FUZZ_OBJECTS)
	$(FUZZ_CC) -fsanitize=fuzzer -Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=calloc,--wrap=free $^ $(LIBS) -o $@

$(FUZZ)/seeds/done: tests/fuzz/seeds.py $(UNPACKED_FIXTURES) | $(BUILD)/ftdecode have-fuzzer
	$(RM) -r $(@D)
	python3 $< $(BUILD)/ftdecode $(@D) $(FUZZ_FIXTURES)
	touch $@

$(BUNDLE_TARGETS:%=fuzz-%) fuzz-archive: $(FUZZ)/seeds/done

.SECONDEXPANSION:
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ)/% $$(FUZZ_SEEDS_$$*)
	@mkdir -p $(FUZZ)/corpus/$* $(FUZZ)/seeds/$* $(FUZZ)/failures
	@$(if $(FUZZ_SEEDS_$*),cp -f $(FUZZ_SEEDS_$*) $(FUZZ)/seeds/$*)
	ASAN_OPTIONS=detect_leaks=1:quarantine_size_mb=32:malloc_context_size=8 UBSAN_OPTIONS=print_stacktrace=1 \
		$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=65536 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZ)/failures/$*- $(FUZZ_FLAGS_$*) $(FUZZ_FLAGS) \
		$(FUZZ)/corpus/$* $(FUZZ)/seeds/$* $(wildcard tests/fuzz/findings/$*)

# The test of the findings runs the targets' own code.
REPLAY_OBJECTS := $(patsubst %,$(BUILD)/tests/fuzz/%.o,bundle exercise json_check)

$(BUILD)/tests/test_fuzz_findings: $(REPLAY_OBJECTS)

-include $(REPLAY_OBJECTS:.o=.d) $(FUZZ_OBJECTS:.o=.d) $(FUZZ_TARGETS:%=$(FUZZ)/%.d)
