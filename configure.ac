AC_PREREQ([2.69])
AC_INIT([Earshot], [0.1.0], [], [earshot])
AC_CONFIG_SRCDIR([src/wire/batch.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR

AC_ARG_ENABLE([static-programs],
	[AS_HELP_STRING([--enable-static-programs], [link the programs statically; leaves out the server, preload and NATS])],
	[], [enable_static_programs=no])
AS_IF([test "$enable_static_programs" = yes], [
	AS_IF([test "$enable_server" = yes], [AC_MSG_ERROR([the server cannot be static: JACK's library must be the host's own])])
	enable_server=no enable_shared=no enable_static=yes
	AC_DEFINE([STATIC_PROGRAMS], [1], [Whether the programs are linked statically.])
])
AM_CONDITIONAL([STATIC_PROGRAMS], [test "$enable_static_programs" = yes])

LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AS_IF([test "$enable_static_programs" = yes], [PKG_CONFIG="$PKG_CONFIG --static"])
PKG_INSTALLDIR

AC_ARG_ENABLE([server],
	[AS_HELP_STRING([--disable-server], [build only the library, the probes, "earshot run" and "earshot doctor", which need neither JACK nor liblo])],
	[], [enable_server=yes])
AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
	[], [enable_werror=no])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings"
WARNING_CFLAGS="$WARNING_CFLAGS -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl musl comes without these.
AC_CHECK_HEADER([sys/queue.h], [], [AC_MSG_ERROR([sys/queue.h is missing (Alpine: bsd-compat-headers)])])
AC_CHECK_HEADER([linux/futex.h], [],
	[AC_MSG_ERROR([the kernel's headers are missing (Debian: linux-libc-dev; Alpine: linux-headers)])])

dnl EARSHOT_SERVER_NEEDS(VARIABLE, MODULE, DEBIAN-PACKAGE)
AC_DEFUN([EARSHOT_SERVER_NEEDS], [PKG_CHECK_MODULES([$1], [$2], [],
	[AC_MSG_ERROR([the server needs $2 (Debian: $3); --disable-server builds the library and probes without it])])])

AS_IF([test "$enable_server" = yes], [
	EARSHOT_SERVER_NEEDS([JACK], [jack], [libjack-jackd2-dev])
	dnl JACK 1 has the same pkg-config name. Its version is no guide, since PipeWire's library numbers its own.
	libs_without_jack=$LIBS
	LIBS="$JACK_LIBS $LIBS"
	AC_CHECK_FUNCS([jack_get_version_string JACK_METADATA_ORDER], [], [AC_MSG_ERROR(m4_normalize([
		this JACK library is JACK 1, or too old: the server needs that of JACK 2 (Debian: libjack-jackd2-dev)
		or PipeWire; --disable-server builds the library and probes without it]))])
	LIBS=$libs_without_jack
	EARSHOT_SERVER_NEEDS([LIBLO], [liblo], [liblo-dev])
	EARSHOT_SERVER_NEEDS([NCURSES], [ncursesw], [libncurses-dev])
	EARSHOT_SERVER_NEEDS([SNDFILE], [sndfile], [libsndfile1-dev])
	EARSHOT_SERVER_NEEDS([SAMPLERATE], [samplerate], [libsamplerate0-dev])
	EARSHOT_SERVER_NEEDS([WEBSOCKETS], [libwebsockets >= 4.0], [libwebsockets-dev])
	EARSHOT_SERVER_NEEDS([ZLIB], [zlib], [zlib1g-dev])
	EARSHOT_SERVER_NEEDS([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
	AC_CHECK_PROGS([PROTOC_C], [protoc-c])
	AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR(m4_normalize([the server needs protoc-c (Debian: protobuf-c-compiler);
		--disable-server builds the library and probes without it]))])
	AC_DEFINE([HAVE_SERVER], [1], [Whether the server is built.])
])
AM_CONDITIONAL([SERVER], [test "$enable_server" = yes])
AC_CHECK_DECL([__x86_64__], [is_x86_64=yes], [is_x86_64=no])
AM_CONDITIONAL([X86_64], [test "$is_x86_64" = yes])

dnl EARSHOT_OPTIONAL(VARIABLE, MODULES, DEBIAN-PACKAGES, WHAT-IS-DROPPED)
AC_DEFUN([EARSHOT_OPTIONAL], [
	PKG_CHECK_MODULES([$1], [$2], [have_$1=yes], [have_$1=no; left_out="${left_out}$4 is not built: it needs $3;"])
	AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])])

left_out=
EARSHOT_OPTIONAL([PCRE2], [libpcre2-8], [libpcre2-dev], [earshot-log])

EARSHOT_OPTIONAL([JANSSON], [jansson >= 2.11], [libjansson-dev], [the reading of OTLP/JSON])
AS_IF([test "$have_JANSSON" = yes], [AC_DEFINE([HAVE_JANSSON], [1], [Whether OTLP/JSON can be read.])])

EARSHOT_OPTIONAL([LIBDW], [libdw libelf], [libdw-dev], [earshot-cpu])
AC_CHECK_HEADER([libiberty/demangle.h],
	[AC_CHECK_LIB([iberty], [rust_demangle_callback], [LIBIBERTY_LIBS=-liberty])])
AS_IF([test -n "$LIBIBERTY_LIBS"], [AC_DEFINE([HAVE_LIBIBERTY], [1], [Whether C++ and Rust names can be demangled.])],
	[left_out="${left_out}earshot-cpu leaves C++ and Rust names mangled: it needs libiberty-dev;"])
AC_SUBST([LIBIBERTY_LIBS])

EARSHOT_OPTIONAL([LIBBPF], [libbpf >= 1.0], [libbpf-dev], [earshot-trace])
AC_ARG_VAR([BPF_CC], [the clang that compiles the kernel's half of earshot-trace])
AC_CHECK_PROGS([BPF_CC], [clang], [false])
dnl With this target clang does not look where Debian keeps asm/types.h.
AC_SUBST([BPF_CFLAGS], ["-target bpf -std=gnu11 -O2 -g -idirafter /usr/include/$($CC -dumpmachine | sed 's/-pc-/-/; s/-unknown-/-/')"])
AC_CANONICAL_HOST
have_trace=no
AS_CASE([$host_cpu], [x86_64 | aarch64],
	[AS_IF([$BPF_CC $BPF_CFLAGS -include linux/bpf.h -c -o conftest.bpf -x c /dev/null 2>&AS_MESSAGE_LOG_FD],
		[have_trace=$have_LIBBPF], [left_out="${left_out}earshot-trace is not built: it needs clang;"])],
	[left_out="${left_out}earshot-trace is not built: it needs x86-64 or aarch64;"])
AM_CONDITIONAL([HAVE_TRACE], [test "$have_trace" = yes])

EARSHOT_OPTIONAL([PCAP], [libpcap], [libpcap-dev], [earshot-net])

dnl What needs a dynamic loader. _dl_find_object came with glibc 2.35; before 2.34, malloc could not call dlsym either.
AS_IF([test "$enable_static_programs" = no], [
	PKG_CHECK_MODULES([LIBNATS], [libnats >= 3.4], [have_nats=yes],
		[left_out="${left_out}the --nats option is not built: it needs libnats-dev;"])
	PKG_CHECK_MODULES([LIBCURL], [libcurl >= 7.68], [have_LIBCURL=yes],
		[left_out="${left_out}earshot-prom is not built: it needs libcurl4-openssl-dev;"])
	PKG_CHECK_MODULES([LIBPQ], [libpq], [have_LIBPQ=yes],
		[left_out="${left_out}earshot-postgres is not built: it needs libpq-dev;"])
	AC_CHECK_FUNC([_dl_find_object], [have_preload=yes], [have_preload=no])
	PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
])
AS_IF([test "$enable_server" = yes], [PKG_CHECK_MODULES([AVAHI], [avahi-client], [have_avahi=yes],
	[left_out="${left_out}the announcement of OSC is not built: it needs libavahi-client-dev;"])])
AM_CONDITIONAL([HAVE_AVAHI], [test "$have_avahi" = yes])
AM_CONDITIONAL([HAVE_LIBNATS], [test "$have_nats" = yes])
AM_CONDITIONAL([HAVE_LIBCURL], [test "$have_LIBCURL" = yes])
AM_CONDITIONAL([HAVE_LIBPQ], [test "$have_LIBPQ" = yes])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test "$have_LIBCURL" = yes && test "$have_JANSSON" = yes && test -n "$PROTOC_C"],
	[PKG_CHECK_MODULES([OTLP], [libmicrohttpd >= 0.9.71 libnghttp2 libprotobuf-c zlib], [have_otlp=yes], [have_otlp=no])])
AS_IF([test "$have_otlp" != yes && test "$enable_static_programs" = no], [left_out="${left_out}m4_normalize([
	earshot-otlp is not built: it needs libcurl4-openssl-dev, libjansson-dev, libmicrohttpd-dev, libnghttp2-dev,
	libprotobuf-c-dev, protobuf-c-compiler and zlib1g-dev]);"])
AM_CONDITIONAL([HAVE_OTLP_PROBE], [test "$have_otlp" = yes])
AM_CONDITIONAL([HAVE_PRELOAD], [test "$have_preload" = yes])
AM_CONDITIONAL([CMOCKA], [test "$have_cmocka" = yes])

dnl So that earshot finds its presets before it is installed.
m4_foreach_w([name], [calm classic default gearbox web], [AC_CONFIG_LINKS(presets/name.ini:presets/name.ini)])
AC_CONFIG_FILES([Makefile earshot.pc:src/lib/earshot.pc.in])
AC_OUTPUT

AC_MSG_NOTICE([server: $enable_server])
printf '%s' "$left_out" | tr ';' '\n' | while read -r reason; do AC_MSG_WARN([$reason]); done
AS_IF([test "$have_preload" = no],
	[AC_MSG_WARN([glibc 2.35 or later (Debian: libc6-dev) is missing, so the preload library is left out])])
AS_IF([test "$have_cmocka" = no],
	[AC_MSG_WARN([cmocka (Debian: libcmocka-dev) is missing, so "make check" leaves out the unit tests])])
