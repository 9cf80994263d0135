# One Makefile for the whole tree. Each directory lists its own files in a local.am.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_srcdir) -I$(top_srcdir)/src/lib
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARNING_CFLAGS)
AM_LDFLAGS = -pthread
if STATIC_PROGRAMS
AM_LDFLAGS += -all-static -Wl,--undefined=static_lookups_confine
endif

# For code that runs in the process callback.
# Without -ffp-contract=off, equal input could give different bytes from one compiler to the next.
REALTIME_CFLAGS = $(AM_CFLAGS) -fno-math-errno -ffp-contract=off

# A unit test is tests/unit/NAME_test.c, listed in unit_tests, and in threaded_tests too if it starts threads.
# Benchmarks are listed in benchmarks. Any tests/fuzz/NAME_fuzz.c is a fuzz target.
AM_CPPFLAGS += $(CMOCKA_CFLAGS) -DTEST_DATA_DIR='"$(abs_top_srcdir)/tests/data"'
LDADD = $(server_libraries) libwire.la libprogram.la libbase.la $(CMOCKA_LIBS) -lm

bin_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
# Never add to this under a condition: the tarball must be whole, however the tree was configured.
EXTRA_DIST = LICENSE README.md bootstrap docs man \
	$(wildcard $(addprefix $(srcdir)/,desktop/*.in src/cli/report/*.css src/cli/report/*.html src/cli/report/*.js src/cli/run/*.cjs))
# Headers need no line of their own: automake finds what depends on them.
EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/,demo/*.h probes/*.h probes/*/*.h probes/*/*/*.h src/*/*.h src/*/*/*.h))
web_page_parts = $(wildcard $(addprefix $(srcdir)/src/web/,*.awk page/*.* page/*/*.*))
EXTRA_DIST += $(web_page_parts)
server_libraries =
unit_tests =
threaded_tests =
benchmarks =

include src/base/local.am
include src/net/local.am
include src/wire/local.am
include src/otlp/local.am
include src/lib/local.am
include src/bus/local.am
include probes/local.am
include probes/net/local.am
include probes/log/local.am
include probes/proc/local.am
include probes/prom/local.am
include probes/cpu/local.am
include probes/trace/local.am
include probes/postgres/local.am
include probes/preload/local.am
include probes/relay/local.am
include probes/otlp/local.am
if SERVER
include src/server/local.am
include src/server/web_service/local.am
include src/web/local.am
include src/osc/local.am
include src/patch/local.am
include src/findings/local.am
include src/insight/local.am
include src/insight/compare/local.am
include src/insight/profile/local.am
include src/score/local.am
endif
# The relay uses it too. Its place among the server's libraries is the order of linking.
include src/fleet/local.am
if SERVER
include src/engine/local.am
include effects/local.am
include src/dsp/local.am
include presets/local.am
include demo/local.am
include desktop/local.am
endif
include src/cli/local.am
include completions/local.am
include debian/local.am
include tests/local.am

# For scripts: "make print-bindir".
print-%:
	@echo '$($*)'
