# Read after the build's Makefile, so that clang-tidy sees every definition that the compiler does.
tidy_flags = $(DEFS) -I. $(AM_CFLAGS) $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name)))
tidy/%.bpf.c: tidy_flags = $(bpf_flags)

# The analyzer's steps for each function. With clang's own 225000 CI would pass its 15 minutes.
TIDY_STEPS ?= 10000

tidy: $(tidy_files:%=tidy/%)
	@echo "clang-tidy: $(words $^) files clean"

tidy/%: $(BUILT_SOURCES)
	@output=$$(clang-tidy --quiet $(top_srcdir)/$* -- $(tidy_flags) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS) 2>&1) || { printf '%s\n' "$$output"; exit 1; }
