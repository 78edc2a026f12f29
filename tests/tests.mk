# `make test` runs the C tests (test-unit), then the program's tests (test-cli).
# `make test-unit TESTS=ring` runs only tests/test_ring.c.

TESTS ?= $(patsubst tests/test_%.c,%,$(sort $(wildcard tests/test_*.c)))
TEST_PROGRAMS := $(TESTS:%=$(BUILD)/tests/test_%)
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/support/*.c)))
UNPACKED_FIXTURES := $(patsubst fixtures/packed/%.tar.zst,$(BUILD)/fixtures/%/expected.txt,$(wildcard fixtures/packed/*.tar.zst))

.PHONY: test test-unit test-cli have-test-tools

test: test-unit test-cli

have-test-tools: $(filter deps,$(MAKECMDGOALS))
	@.ci/packages check test

$(TEST_PROGRAMS:=.o) $(TEST_SUPPORT): | have-test-tools

$(BUILD)/tests/test_memory: WRAPS = malloc calloc realloc reallocarray aligned_alloc strdup strndup asprintf vasprintf \
	open_memstream opendir fdopendir realpath fopen64 fdopen fopencookie

$(TEST_PROGRAMS): %: %.o $(TEST_SUPPORT) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $(WRAPS:%=-Wl,--wrap=%) $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka libtraceevent) -o $@

$(BUILD)/fixtures/%/expected.txt: fixtures/packed/%.tar.zst | have-test-tools
	@$(RM) -r $(@D) && mkdir -p $(@D) && tar -I zstd -xmf $< -C $(@D)

# Runs them all, so that one failure does not hide another.
test-unit: all $(TEST_PROGRAMS) $(UNPACKED_FIXTURES)
	@failed=; for program in $(TEST_PROGRAMS); do \
		BUILD='$(BUILD)' CC='$(CC)' UBSAN_OPTIONS="halt_on_error=1:$$UBSAN_OPTIONS" $$program || failed="$$failed $$program"; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

test-cli: all $(UNPACKED_FIXTURES) | have-test-tools
	FTDECODE=$(abspath $(BUILD))/ftdecode BUILD='$(BUILD)' CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
		python3 -B -m unittest discover -s tests/cli

-include $(TEST_PROGRAMS:=.d) $(TEST_SUPPORT:.o=.d)
