# Installing and packaging: install, uninstall, dist and deb.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/ftdecode
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
INSTALL ?= install
LDCONFIG ?= ldconfig

HEADERS := $(wildcard include/*.h)
DOCUMENTS := $(wildcard docs/*.md docs/*.png docs/*.svg)
EXAMPLES := $(wildcard docs/examples/*.c)
SHARED_FILE := libftdecode.so.$(VERSION)

# The loader finds a library in /usr/local/lib only through its cache, which only root may update.
UPDATE_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" $(LDCONFIG))

# Libs.private, since with Requires.private even --cflags would need the other libraries' -dev packages.
PKG_CONFIG_LINES = \
	'prefix=$(PREFIX)' \
	'libdir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))' \
	'includedir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(INCLUDEDIR))' \
	'' \
	'Name: ftdecode' \
	'Description: Decodes saved Linux ftrace buffers' \
	'Version: $(VERSION)' \
	'Cflags: -I$${includedir}' \
	'Libs: -L$${libdir} -lftdecode' \
	'Libs.private: $(strip $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES))) -ldl -pthread'

.PHONY: install uninstall dist deb

install: all
	$(INSTALL) -D -m 755 $(BUILD)/ftdecode -t '$(DESTDIR)$(BINDIR)'
	$(INSTALL) -D -m 644 $(BUILD)/libftdecode.a $(BUILD)/$(SHARED_FILE) -t '$(DESTDIR)$(LIBDIR)'
	ln -sf $(SHARED_FILE) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libftdecode.so'
	$(INSTALL) -D -m 644 $(HEADERS) -t '$(DESTDIR)$(INCLUDEDIR)'
	$(INSTALL) -D -m 644 /dev/null '$(DESTDIR)$(PKGCONFIGDIR)/ftdecode.pc'
	printf '%s\n' $(PKG_CONFIG_LINES) > '$(DESTDIR)$(PKGCONFIGDIR)/ftdecode.pc'
	$(INSTALL) -D -m 644 docs/ftdecode.1 -t '$(DESTDIR)$(MANDIR)/man1'
	$(INSTALL) -D -m 644 packaging/completion.bash '$(DESTDIR)$(COMPLETIONDIR)/ftdecode'
	$(INSTALL) -D -m 644 $(DOCUMENTS) -t '$(DESTDIR)$(DOCDIR)'
	$(INSTALL) -D -m 644 $(EXAMPLES) -t '$(DESTDIR)$(DOCDIR)/examples'
	$(UPDATE_LOADER)

uninstall:
	$(RM) '$(DESTDIR)$(BINDIR)/ftdecode' $(foreach name,$(notdir $(HEADERS)),'$(DESTDIR)$(INCLUDEDIR)/$(name)') \
		$(foreach name,libftdecode.a libftdecode.so $(SONAME) $(SHARED_FILE),'$(DESTDIR)$(LIBDIR)/$(name)') \
		'$(DESTDIR)$(PKGCONFIGDIR)/ftdecode.pc' '$(DESTDIR)$(MANDIR)/man1/ftdecode.1' \
		'$(DESTDIR)$(COMPLETIONDIR)/ftdecode' \
		$(foreach name,$(DOCUMENTS:docs/%=%) $(EXAMPLES:docs/%=%),'$(DESTDIR)$(DOCDIR)/$(name)')
	rmdir '$(DESTDIR)$(DOCDIR)/examples' '$(DESTDIR)$(DOCDIR)' 2>/dev/null || true
	$(UPDATE_LOADER)

DIST_FILES := $(wildcard Makefile README.md CHANGELOG.md .ci .clang-format .clang-tidy .gitignore \
	bench docs fixtures include packaging src tests)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/ftdecode-$(VERSION).tar.gz --transform 's,^,ftdecode-$(VERSION)/,S' \
		--sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --exclude=__pycache__ \
		$(if $(SOURCE_DATE_EPOCH),--mtime=@$(SOURCE_DATE_EPOCH)) $(DIST_FILES)

DEB_WORK = $(abspath $(BUILD))/deb
DEB_MAINTAINER ?= Local build <nobody@localhost.invalid>

deb: all
	@.ci/packages check deb
	$(RM) -r '$(DEB_WORK)'
	$(MAKE) install DESTDIR='$(DEB_WORK)/debian/ftdecode' PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	packaging/make-deb '$(DEB_WORK)/debian/ftdecode' $(VERSION) '$(DEB_MAINTAINER)' '$(abspath $(BUILD))' \
		$(LOADED_LIBRARIES)
