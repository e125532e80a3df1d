#include "core/ModelLibrary.h"

#include "files/InputFile.h"

#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <filesystem>
#include <sys/mman.h>

namespace hc::rt {
namespace {

#if defined(__x86_64__)
constexpr int hostMachine = EM_X86_64;
constexpr const char *hostArch = "x86_64";
#elif defined(__aarch64__)
constexpr int hostMachine = EM_AARCH64;
constexpr const char *hostArch = "aarch64";
#else
#error "hc runs on x86-64 and AArch64"
#endif

/// The builtin also checks that the kernel saves the feature's registers.
bool hostSupports(std::string_view feature) {
#if defined(__x86_64__)
#define HC_HAS(name) (feature == (name) && __builtin_cpu_supports(name))
  return HC_HAS("avx2") || HC_HAS("fma") || HC_HAS("bmi") || HC_HAS("bmi2") ||
         HC_HAS("avx512f") || HC_HAS("avx512vl") || HC_HAS("avx512bw") ||
         HC_HAS("avx512dq");
#undef HC_HAS
#else
  return false;
#endif
}

[[noreturn]] void failNotModel(const std::string &path) {
  fail(HC_INVALID_FILE, path,
       " is not a compiled model. hc-translate makes one from a description");
}

[[noreturn]] void failArch(const std::string &path) {
  fail(HC_INCOMPATIBLE_MODEL, path,
       " was compiled for another architecture than ", hostArch,
       ". Recompile it for this machine");
}

template <typename Record>
Record readRecord(const InputFile &file, uint64_t offset, uint64_t index = 0) {
  Record record;
  std::string_view bytes = file.slice(offset + index * sizeof record,
                                      sizeof record, "an ELF record");
  std::memcpy(&record, bytes.data(), bytes.size());
  return record;
}

bool exportsModel(const InputFile &file, const Elf64_Ehdr &header) {
  constexpr std::string_view wanted(HC_MODEL_SYMBOL, sizeof HC_MODEL_SYMBOL);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    auto symbols = readRecord<Elf64_Shdr>(file, header.e_shoff, i);
    if (symbols.sh_type != SHT_DYNSYM)
      continue;
    auto strings =
        readRecord<Elf64_Shdr>(file, header.e_shoff, symbols.sh_link);
    std::string_view names =
        file.slice(strings.sh_offset, strings.sh_size, "the symbol names");
    for (size_t j = 0; j < symbols.sh_size / sizeof(Elf64_Sym); ++j) {
      auto symbol = readRecord<Elf64_Sym>(file, symbols.sh_offset, j);
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size() &&
          names.substr(symbol.st_name).starts_with(wanted))
        return true;
    }
  }
  return false;
}

/// dlopen raises SIGBUS on a truncated file, and runs the constructors of a
/// library that is not a model.
void checkElf(const InputFile &file) {
  if (!file.bytes().starts_with(ELFMAG))
    failNotModel(file.path());
  auto header = readRecord<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != hostMachine)
    failArch(file.path());
  for (size_t i = 0; i < header.e_phnum; ++i) {
    auto segment = readRecord<Elf64_Phdr>(file, header.e_phoff, i);
    file.slice(segment.p_offset, segment.p_filesz, "a segment");
  }
  file.slice(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr),
             "the section table");
  if (header.e_type != ET_DYN || !exportsModel(file, header))
    failNotModel(file.path());
}

void checkCpu(const Manifest &manifest, const std::string &path) {
  if (manifest.arch != hostArch)
    failArch(path);
  std::string missing;
  for (const std::string &feature : manifest.features)
    if (!hostSupports(feature))
      missing += (missing.empty() ? "" : ", ") + feature;
  if (!missing.empty())
    fail(HC_INCOMPATIBLE_MODEL, path, " needs ", missing,
         ", which this CPU lacks. Recompile it here, or choose another --cpu");
}

} // namespace

ModelLibrary::ModelLibrary(const std::string &path) : handle(nullptr, dlclose) {
  InputFile file(path);
  checkElf(file);

  // dlopen returns the old library for a name or an inode that it has seen. A
  // private copy is new in both, and is safe from later writes to the file.
  copy = Descriptor(memfd_create("hc-model", MFD_CLOEXEC));
  if (copy.get() < 0 || !copy.writeAll(file.bytes()))
    failSystem("load", path);
  // A debugger would take /proc/self for its own process.
  std::filesystem::path name =
      std::filesystem::canonical("/proc/self/fd") / std::to_string(copy.get());
  handle.reset(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle)
    fail(HC_INVALID_FILE, "cannot load ", path, ": ", dlerror());

  const auto *table =
      static_cast<const hc_model_table *>(dlsym(handle.get(), HC_MODEL_SYMBOL));
  if (!table)
    failNotModel(path);
  if (table->abi_version != HC_ABI_VERSION)
    fail(HC_INCOMPATIBLE_MODEL, path, " has ABI version ", table->abi_version,
         ", but this runtime has version ", HC_ABI_VERSION,
         ": recompile it with the matching hc-translate");
  parsed = parseManifest(*table, path);
  checkCpu(parsed, path);
}

} // namespace hc::rt
