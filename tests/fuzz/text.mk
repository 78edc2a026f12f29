FUZZ_SEEDS_text := $(wildcard fixtures/text/*) fixtures/x86_64-6.12-graph/expected.txt
