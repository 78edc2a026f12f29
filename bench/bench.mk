# `make bench BENCH='--runs 5 json select'` passes arguments; `bench/run --help` lists them.

.PHONY: bench have-bench-tools

bench: $(BUILD)/ftdecode $(BUILD)/bench/api $(BUILD)/bench/tracecmd
	python3 -B bench/run --build $(BUILD) $(BENCH)

have-bench-tools: $(filter deps,$(MAKECMDGOALS))
	@.ci/packages check bench

$(BUILD)/bench/api: bench/api.c $(BUILD)/libftdecode.a | have-bench-tools
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bench/tracecmd: bench/tracecmd.c | have-bench-tools
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(call system_flags,libtracecmd) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		$< $(shell $(PKG_CONFIG) --libs libtracecmd libtraceevent) -o $@
