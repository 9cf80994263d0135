# Read after the build's Makefile, so that clang-tidy sees every definition that the compiler does.
tidy_flags = $(DEFS) -I. $(AM_CFLAGS) $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name)))
tidy/%.bpf.c: tidy_flags = $(bpf_flags)

tidy: $(tidy_files:%=tidy/%)
	@echo "clang-tidy: $(words $^) files clean"

tidy/%: $(BUILT_SOURCES)
	@output=$$(clang-tidy --quiet $(top_srcdir)/$* -- $(tidy_flags) 2>&1) || { printf '%s\n' "$$output"; exit 1; }
