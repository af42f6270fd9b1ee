/* Cubins, and the limits on launching their kernels. */
#include "stand_in.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Records of a cubin's .nv.info sections. */
enum { MOST_THREADS = 0x05, PARAMETER_BYTES = 0x19, REGISTERS = 0x2f, CLUSTER_BLOCKS = 0x3d };

typedef struct {
  char name[128];
  gpu *owner;
  uint32_t registers, most_threads, parameter_bytes, cluster[3];
  uint32_t static_bytes, dynamic_bytes; /* of shared memory; the second is what is allowed */
} kernel;

typedef struct {
  int count;
  kernel kernels[];
} module;

static const Elf64_Shdr *find_section(const char *image, const char *prefix, const char *name) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
  char wanted[256];
  snprintf(wanted, sizeof wanted, "%s%s", prefix, name);
  for (int i = 0; i < header->e_shnum; i++)
    if (!strcmp(image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name, wanted))
      return &sections[i];
  return NULL;
}

/* A record is a format, a key and 16 bits, which in format 4 count the bytes of its words. */
static void read_records(const char *image, const Elf64_Shdr *section, uint32_t symbol,
                         kernel *found) {
  const uint8_t *at = (const uint8_t *)image + section->sh_offset, *end = at + section->sh_size;
  while (at + 4 <= end) {
    uint32_t value = at[2] | at[3] << 8, bytes = at[0] == 4 ? value : 0, words[3] = {0};
    memcpy(words, at + 4, bytes < sizeof words ? bytes : sizeof words);
    if (at[1] == REGISTERS && words[0] == symbol) found->registers = words[1];
    if (at[1] == MOST_THREADS) found->most_threads = words[0] * words[1] * words[2];
    if (at[1] == PARAMETER_BYTES) found->parameter_bytes = value;
    if (at[1] == CLUSTER_BLOCKS) memcpy(found->cluster, words, sizeof words);
    at += 4 + bytes;
  }
}

static kernel read_kernel(const char *image, const char *name, uint32_t symbol, int architecture) {
  kernel found = {.owner = current_gpu(), .most_threads = 1024, .cluster = {1, 1, 1}};
  snprintf(found.name, sizeof found.name, "%s", name);
  read_records(image, find_section(image, ".nv.info", ""), symbol, &found);
  read_records(image, find_section(image, ".nv.info.", name), symbol, &found);
  const Elf64_Shdr *shared = find_section(image, ".nv.shared.", name);
  /* From Hopper on, the section includes a KiB of the system's, which no limit counts. */
  uint32_t reserved = architecture >= 90 ? 1024 : 0;
  if (shared && shared->sh_size > reserved)
    found.static_bytes = (uint32_t)shared->sh_size - reserved;
  found.dynamic_bytes = (48 << 10) - found.static_bytes;
  return found;
}

EXPORTED int cuModuleLoadData(module **loaded, const char *image) {
  enum { ENTRY_POINT = 0x10 };
  REQUIRE_CONTEXT();
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  REQUIRE(!memcmp(image, ELFMAG, SELFMAG) && header->e_machine == EM_CUDA, INVALID_IMAGE,
          "the image is no cubin");
  int built = (int)(header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
  int ours = current_gpu()->card->architecture;
  REQUIRE(built / 10 == ours / 10 && built <= ours, NO_BINARY_FOR_GPU,
          "a cubin for sm_%d does not load on sm_%d", built, ours);
  const Elf64_Shdr *table = find_section(image, ".symtab", "");
  const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
  const char *names = image + find_section(image, ".strtab", "")->sh_offset;
  size_t count = table->sh_size / sizeof *symbols;
  *loaded = calloc(1, sizeof(module) + count * sizeof(kernel));
  if (!*loaded) return OUT_OF_MEMORY;
  for (uint32_t i = 0; i < count; i++)
    if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_other & ENTRY_POINT)
      (*loaded)->kernels[(*loaded)->count++] =
          read_kernel(image, names + symbols[i].st_name, i, built);
  return 0;
}

EXPORTED int cuModuleUnload(module *loaded) {
  free(loaded);
  return 0;
}

EXPORTED int cuModuleGetFunction(kernel **found, module *loaded, const char *name) {
  for (*found = loaded->kernels; *found < loaded->kernels + loaded->count; ++*found)
    if (!strcmp((*found)->name, name)) return 0;
  return refuse(NOT_FOUND, "the cubin has no kernel %s", name);
}

EXPORTED int cuFuncSetAttribute(kernel *function, int attribute, int value) {
  enum { DYNAMIC_SHARED_BYTES = 8 };
  if (attribute != DYNAMIC_SHARED_BYTES) return 0;
  int most = function->owner->card->shared_kib << 10;
  REQUIRE(value >= 0 && value + (int)function->static_bytes <= most, INVALID_VALUE,
          "%s wants %d + %u bytes of shared memory, and the card has %d", function->name, value,
          function->static_bytes, most);
  function->dynamic_bytes = (uint32_t)value;
  return 0;
}

/* A multiprocessor's four quarters have 16,384 registers each, and give them out in 256s. */
static uint32_t threads_that_fit(uint32_t registers) {
  return 4 * 32 * (16384 / ((registers + 7) / 8 * 256));
}

/* NOLINTNEXTLINE(readability-function-size): the driver's own parameters */
EXPORTED int cuLaunchKernel(const kernel *function, unsigned grid_x, unsigned grid_y,
                            unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, void *stream, const char **arguments,
                            void **extra) {
  const char *name = function->name;
  uint32_t threads = block_x * block_y * block_z;
  REQUIRE(current_gpu() == function->owner, INVALID_CONTEXT, "%s is of another context", name);
  REQUIRE(grid_x - 1 < INT32_MAX && grid_y - 1 < UINT16_MAX && grid_z - 1 < UINT16_MAX,
          INVALID_VALUE, "%s has a grid of %u x %u x %u", name, grid_x, grid_y, grid_z);
  REQUIRE(!(grid_x % function->cluster[0] || grid_y % function->cluster[1] ||
            grid_z % function->cluster[2]),
          INVALID_VALUE, "the grid of %s is not whole clusters", name);
  REQUIRE(threads - 1 < function->most_threads, INVALID_VALUE,
          "%s has %u threads in a block, and allows %u", name, threads, function->most_threads);
  REQUIRE(function->registers && threads <= threads_that_fit(function->registers), OUT_OF_RESOURCES,
          "%s has %u threads of %u registers", name, threads, function->registers);
  REQUIRE(shared_bytes <= function->dynamic_bytes, INVALID_VALUE,
          "%s has %u bytes of shared memory, and allows %u", name, shared_bytes,
          function->dynamic_bytes);
  for (size_t offset = 0; offset + sizeof(void *) <= function->parameter_bytes;
       offset += sizeof(void *)) { /* Ryle's kernels take one struct */
    const void *word;
    memcpy(&word, arguments[0] + offset, sizeof word);
    REQUIRE(!has_unmapped_address(word), ILLEGAL_ADDRESS,
            "%s gets the host's address of registered memory", name);
  }
  return 0;
}

/* NOLINTNEXTLINE(readability-function-size): the driver's own parameters */
EXPORTED int cuTensorMapEncodeTiled(void *map, int type, uint32_t rank, const void *address,
                                    const uint64_t *sizes, const uint64_t *strides,
                                    const uint32_t *box, const uint32_t *steps, int interleave,
                                    int swizzle, int l2_promotion, int fill) {
  static const uint32_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  REQUIRE_CONTEXT();
  REQUIRE(current_gpu()->card->architecture >= 90, NOT_SUPPORTED, "tensor maps need Hopper");
  REQUIRE(!((uintptr_t)map % 64 || (uintptr_t)address % 16), INVALID_VALUE,
          "a tensor or its map is misaligned");
  REQUIRE(device_can_read(address, 1), INVALID_VALUE, "a tensor is not in device memory");
  for (uint32_t i = 0; i < rank; i++)
    REQUIRE(sizes[i] - 1 <= UINT32_MAX && box[i] - 1 < 256 &&
                (!i || !(strides[i - 1] % 16 || strides[i - 1] >> 40)),
            INVALID_VALUE, "dimension %u of a tensor has a bad size, box or stride", i);
  uint32_t row = box[0] * element_bytes[type];
  REQUIRE(row % 16 == 0 && (!swizzle || row <= 16U << swizzle), INVALID_VALUE,
          "a tensor's box has rows of %u bytes, with swizzle %d", row, swizzle);
  memset(map, 0, 128);
  return 0;
}
