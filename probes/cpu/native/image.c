#include "probes/cpu/native/image.h"

#include "base/macros.h"
#include "probes/cpu/native/ownership.h"
#include "probes/cpu/native/unwind_table.h"
#include "probes/cpu/symbols.h"

#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A larger table, or more DWARF in all, is left unread. */
enum { TABLE_SIZE_MAX = 64 << 20, SEGMENTS_MAX = 8 };

struct image {
	Elf *elf; /* holds copies of the sections that were read */
	size_t size;
	GElf_Phdr segments[SEGMENTS_MAX];
	size_t n_segments;
	struct frame nameless;
	struct symbols *symbols;
	uint64_t libc_start; /* in a static program, whose libc follows its own code; else 0 */
	Dwarf_CFI *unwind_table;
	struct debug_info *debug_info;
	struct gopclntab go;
	bool is_go;
	struct crates *crates; /* only of a Rust program */
};

struct sections {
	Elf_Scn *go_table, *constants, *comment;
	uint64_t text_start, unwind_size, debug_size;
};

static uint64_t full_size(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr packed;

	if (header->sh_size <= TABLE_SIZE_MAX && header->sh_flags & SHF_COMPRESSED &&
	    gelf_getchdr(section, &packed))
		return MIN(packed.ch_size, TABLE_SIZE_MAX + 1);
	return MIN(header->sh_size, TABLE_SIZE_MAX + 1);
}

static struct sections find_sections(Elf *elf)
{
	struct sections found = { 0 };
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (!name)
			continue;
		if (!strcmp(name, ".text"))
			found.text_start = header.sh_addr;
		else if (!strncmp(name, ".eh_frame", 9))
			found.unwind_size += full_size(section, &header);
		else if (!strncmp(name, ".debug_", 7))
			found.debug_size += full_size(section, &header);
		else if (header.sh_size > TABLE_SIZE_MAX)
			continue;
		else if (strstr(name, ".gopclntab"))
			found.go_table = section;
		else if (!strcmp(name, ".rodata"))
			found.constants = section;
		else if (!strcmp(name, ".comment"))
			found.comment = section;
	}
	return found;
}

static struct text read_section(struct image *image, Elf_Scn *section)
{
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return text_of("");
	image->size += data->d_size;
	return (struct text){ data->d_buf, data->d_size };
}

static void read_tables(struct image *image)
{
	const struct sections sections = find_sections(image->elf);
	const struct text comment = read_section(image, sections.comment);
	GElf_Phdr segment;

	for (int i = 0; image->n_segments < SEGMENTS_MAX && gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			image->segments[image->n_segments++] = segment;
	if (sections.unwind_size <= TABLE_SIZE_MAX && (image->unwind_table = dwarf_getcfi_elf(image->elf)))
		image->size += sections.unwind_size;
	image->is_go =
		!gopclntab_init(&image->go, read_section(image, sections.go_table), sections.text_start);
	if (!image->nameless.is_own || image->is_go)
		return;
	if (sections.debug_size && sections.debug_size <= TABLE_SIZE_MAX &&
	    (image->debug_info = debug_info_new(image->elf)))
		image->size +=
			3 * sections.debug_size; /* libdw unpacks the line tables that it is asked about */
	if (memmem(comment.bytes, comment.length, "rustc", 5) &&
	    (image->crates = calloc(1, sizeof(struct crates))))
		ownership_find_crates(image->crates, read_section(image, sections.constants));
}

struct image *image_new(int fd, const char *path, pid_t pid)
{
	struct image *image = calloc(1, sizeof(*image));

	/* Read, not mapped: a mapped file that is then cut short would kill us. */
	elf_version(EV_CURRENT);
	if (!image || !(image->elf = elf_begin(fd, ELF_C_READ, NULL)) || elf_kind(image->elf) != ELF_K_ELF) {
		image_free(image);
		close(fd);
		return NULL;
	}
	image_describe_file(path, &image->nameless);
	read_tables(image);
	elf_cntl(image->elf, ELF_C_FDDONE);
	image->symbols = symbols_new(fd, path, pid);
	image->size += symbols_size(image->symbols);
	if (image->nameless.is_own &&
	    !(image->libc_start = symbols_address_of(image->symbols, "__libc_start_call_main")))
		image->libc_start = symbols_address_of(image->symbols, "__libc_start_main");
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	symbols_free(image->symbols);
	debug_info_free(image->debug_info);
	if (image->unwind_table)
		dwarf_cfi_end(image->unwind_table);
	elf_end(image->elf);
	free(image->crates);
	free(image);
}

size_t image_size(const struct image *image)
{
	return image ? image->size : 0;
}

void image_describe_file(const char *path, struct frame *frame)
{
	*frame = (struct frame){ .is_own = ownership_of_binary(path) };
	name_of_file(path, frame->function);
	name_of_file(path, frame->file);
}

/* A long path loses its first folders. */
static void set_source(struct frame *frame, const char *path, uint32_t line)
{
	for (const char *slash; strlen(path) >= sizeof(frame->file) && (slash = strchr(path, '/'));)
		path = slash + 1;
	if (*path)
		snprintf(frame->file, sizeof(frame->file), "%s", path);
	frame->line = line;
}

static void describe_place(const struct image *image, const struct source_place *place, struct frame *frame)
{
	*frame = image->nameless;
	if (place->symbol) {
		name_of_symbol(place->symbol, frame->function);
		frame->is_named = true;
		frame->is_own = frame->is_own && ownership_of_function(frame->function, image->crates);
	}
	if (place->file) {
		set_source(frame, place->file, place->line);
		frame->is_own = frame->is_own && ownership_of_source(place->file);
	}
}

static uint64_t address_of(const struct image *image, uint64_t offset)
{
	for (const GElf_Phdr *segment = image->segments; segment < image->segments + image->n_segments;
	     segment++)
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return 0;
}

size_t image_describe(struct image *image, uint64_t offset, struct unwind_rule *rule,
                      struct frame frames[INLINE_DEPTH_MAX])
{
	const uint64_t address = address_of(image, offset);
	struct source_place places[INLINE_DEPTH_MAX] = { 0 };
	struct go_function go;

	if (image->is_go && gopclntab_find(&image->go, address, &go)) {
		*rule = unwind_table_rule_of_go(&go);
		*frames = (struct frame){ .is_named = true,
			                  .is_own = ownership_of_go_function(go.name, go.file) };
		name_of_symbol(go.name, frames->function);
		set_source(frames, go.file, go.line);
		return 1;
	}

	const size_t n_found = image->debug_info ? debug_info_find(image->debug_info, address, places) : 0;
	const size_t count = MAX(n_found, 1);
	const char *symbol = image->symbols ? symbols_find(image->symbols, address) : NULL;

	*rule = unwind_table_find(image->unwind_table, address);
	if (symbol)
		places->symbol = symbol;
	for (size_t i = 0; i < count; i++)
		describe_place(image, &places[i], &frames[count - 1 - i]);
	if (image->libc_start && address >= image->libc_start)
		for (size_t i = 0; i < count; i++)
			frames[i].is_own = false;
	return count;
}
