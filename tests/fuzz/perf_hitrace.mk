BUILT_SEEDS := $(BUILD)/fuzz/built
FUZZ_SEEDS_perf := $(patsubst %,$(BUILT_SEEDS)/%.data,file rich unfinished pipe zstd zstd-pipe big-endian)
FUZZ_SEEDS_hitrace := $(patsubst %,$(BUILT_SEEDS)/%.sys,linux hongmeng switch)

$(FUZZ_SEEDS_perf) $(FUZZ_SEEDS_hitrace) &: tests/fuzz/perf_hitrace_seeds.py $(wildcard tests/cli/built*.py)
	python3 -B $< $(BUILT_SEEDS)
