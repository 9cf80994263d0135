#include "probes/cpu/runtime/exports.h"

#include "probes/cpu/rooted.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* What the loader added to the file's addresses. */
static uint64_t find_bias(Elf *elf, const struct region *region)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    region->offset < segment.p_offset + segment.p_filesz)
			return region->start - region->offset - (segment.p_vaddr - segment.p_offset);
	return 0;
}

static void search(Elf *elf, uint64_t bias, const char *const *names, uint64_t *addresses, size_t count)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			for (size_t j = 0; name && symbol.st_shndx != SHN_UNDEF && j < count; j++)
				if (!strcmp(name, names[j]))
					addresses[j] = bias + symbol.st_value;
		}
	}
}

void exports_find(const struct region *region, pid_t tid, const char *const *names, uint64_t *addresses,
                  size_t count)
{
	struct stat status;
	const int fd = rooted_open(tid, region->path, &status);

	memset(addresses, 0, count * sizeof(*addresses));
	if (fd < 0)
		return;
	elf_version(EV_CURRENT);

	Elf *elf = status.st_ino == region->inode ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

	if (elf && gelf_getclass(elf) == ELFCLASS64)
		search(elf, find_bias(elf, region), names, addresses, count);
	elf_end(elf);
	close(fd);
}
