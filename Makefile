# `make` builds the program and the libraries into $(BUILD). README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

VERSION := $(shell sed -n 's/^\#define FTD_VERSION "\(.*\)"/\1/p' include/ftdecode.h)
SONAME := libftdecode.so.0

LIBRARIES := libzstd libbpf libelf zlib
LOADED_LIBRARIES := libarchive libaddrxlat lzo2 snappy libtraceevent # on first use; only their headers are needed
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Isrc
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
# Asked for when they are used, since `make deps` may only just have installed them.
system_flags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1 2>/dev/null))
LIBRARY_FLAGS = $(call system_flags,$(LIBRARIES) $(LOADED_LIBRARIES))
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) -ldl -pthread
# Packing neighbouring scalars into vectors lengthens the chains that the merge and the digits wait on.
TUNING := -fno-tree-slp-vectorize
COMPILE = $(CC) $(BASE_FLAGS) $(TUNING) $(LIBRARY_FLAGS) $(WARNINGS) -pthread -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) -MMD -MP

LIBRARY_SOURCES := $(sort $(filter-out src/cli/%,$(shell find src -name "*.c")))
PROGRAM_SOURCES := $(sort $(filter-out src/cli/save_main.c,$(shell find src/cli -name "*.c")))
# All of these need libc alone.
SAVE_SOURCES := $(filter-out src/base/dynamic.c src/base/threads.c,$(sort $(wildcard src/base/*.c src/save/*.c src/cli/usage/*.c))) \
	$(patsubst %,src/%.c,kernel/kallsyms kernel/modules api/save api/sized cli/save cli/save_main)
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
PROGRAM_OBJECTS := $(PROGRAM_SOURCES:%.c=$(BUILD)/%.o)

.PHONY: all static deps demo format lint clean have-libraries
.DELETE_ON_ERROR:

all: $(BUILD)/ftdecode $(BUILD)/libftdecode.a $(BUILD)/libftdecode.so

have-libraries:
	@.ci/packages check build

$(BUILD)/%.o: %.c | have-libraries
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/ftdecode: $(PROGRAM_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# One object, so that the names that our files share stay out of the user's program. objcopy can hide
# them only in machine code, which gcc must be asked for under -flto. Run-time libraries stay out.
MERGE_FLAGS = $(filter-out -fsanitize% -fprofile% --coverage -pg,$(CFLAGS)) \
	$(shell $(CC) -flinker-output=nolto-rel -E - </dev/null >/dev/null 2>&1 && echo -flinker-output=nolto-rel)

$(BUILD)/libftdecode.a: $(LIBRARY_OBJECTS)
	$(CC) $(MERGE_FLAGS) -r -nostdlib $^ -o $(BUILD)/libftdecode.o
	$(OBJCOPY) --wildcard --keep-global-symbol='ftd_*' $(BUILD)/libftdecode.o
	$(RM) $@ && $(AR) rcs $@ $(BUILD)/libftdecode.o

$(BUILD)/libftdecode.so: $(LIBRARY_OBJECTS) packaging/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script=packaging/exports.map \
		$(LIBRARY_OBJECTS) $(LIBS) -o $@.$(VERSION)
	ln -sf libftdecode.so.$(VERSION) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# Always built anew, since CC may name another machine's compiler from one run to the next.
static:
	@mkdir -p $(BUILD)
	$(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -ffunction-sections $(SAVE_SOURCES) \
		$(LDFLAGS) -static -s -Wl,--gc-sections -o $(BUILD)/ftdecode-save

# `make deps` brings what the other goals on the command line need; alone, what building needs.
deps:
	@.ci/packages install build $(filter demo test lint fuzz bench check-kernel deb,$(MAKECMDGOALS))

have-libraries static: $(filter deps,$(MAKECMDGOALS))

DEMO ?= fixtures/x86_64-6.12-sched
DEMO_FAULT ?= fixtures/packed/x86_64-6.12-stall.tar.zst

demo: $(BUILD)/ftdecode
	@.ci/packages check demo
	$(BUILD)/ftdecode --cpu-dir $(DEMO)/per_cpu --formats $(DEMO)/events -o $(BUILD)/demo.txt.zst
	@zstd -dc $(BUILD)/demo.txt.zst | sed -n 1,16p
	$(BUILD)/ftdecode why $(DEMO_FAULT)

C_FILES = $(shell find include src tests bench docs fixtures -name '*.[ch]' | sort)
PYTHON_FILES = $(shell grep -rl '^\#!.*python3' .ci bench fixtures tests | grep -v '\.py$$'; find bench fixtures src tests -name '*.py')
# Tests need no types.
TYPED_PYTHON_FILES = $(filter-out tests/cli/% tests/dump/% tests/fuzz/%,$(PYTHON_FILES))

format:
	clang-format -i $(C_FILES)
	black -q $(PYTHON_FILES)

TIDY_TARGETS = $(addprefix tidy/,$(filter %.c,$(C_FILES)))

lint: $(filter deps,$(MAKECMDGOALS))
	@.ci/packages check build lint
	.ci/layers
	$(CC) $(BASE_FLAGS) $(LIBRARY_FLAGS) $(addprefix -include ,$(filter src/%.h,$(C_FILES))) -Werror -fsyntax-only src/cli/main.c
	clang-format --dry-run -Werror $(C_FILES)
	black -q --check --diff $(PYTHON_FILES)
	flake8 $(PYTHON_FILES)
	for file in $(TYPED_PYTHON_FILES); do \
		MYPYPATH=$${file%/*}:tests/guest mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $$file || exit; \
	done
	$(MAKE) -s all static CC=gcc BUILD=$(BUILD)/lint-gcc CFLAGS='-O2 -Werror'
	$(MAKE) -s all static CC=clang BUILD=$(BUILD)/lint-clang CFLAGS='-O2 -Werror'
	$(MAKE) -s -k $(TIDY_TARGETS)

tidy/%.c:
	clang-tidy --quiet $*.c -- $(BASE_FLAGS) -Itests $(LIBRARY_FLAGS) \
		$(addprefix -isystem /usr/include/,trace-cmd traceevent tracefs)

-include packaging/install.mk tests/tests.mk $(wildcard tests/*/*.mk) bench/bench.mk

clean:
	$(RM) -r $(BUILD)

-include $(LIBRARY_OBJECTS:.o=.d) $(PROGRAM_OBJECTS:.o=.d)
