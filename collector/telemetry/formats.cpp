#include "collector/telemetry/formats.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <nlohmann/json.hpp>
#include <ostream>
#include <protozero/pbf_builder.hpp>
#include <set>
#include <utility>

#include "arch/linux/symbols.h"

namespace tandem::detail {
namespace {

// The numbers of the fields in profile.proto.
enum class ProfileField : protozero::pbf_tag_type {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  comment = 13,
  default_sample_type = 14,
};
enum class TypeField : protozero::pbf_tag_type { type = 1, unit };
enum class SampleField : protozero::pbf_tag_type { location_id = 1, value };
enum class MappingField : protozero::pbf_tag_type {
  id = 1,
  start,
  limit,
  offset,
  file,
  build_id,
  has_functions
};
enum class LocationField : protozero::pbf_tag_type { id = 1, mapping_id, address, line };
enum class LineField : protozero::pbf_tag_type { function_id = 1 };
enum class FunctionField : protozero::pbf_tag_type { id = 1, name, system_name };

class ProfileEncoder {
 public:
  std::string encode(std::span<const ProfileRow> rows, const std::string& comment) && {
    // These are the names that Go's own heap profiles have.
    add_sample_type("alloc_objects", "count");
    add_sample_type("alloc_space", "bytes");
    add_sample_type("inuse_objects", "count");
    add_sample_type("inuse_space", "bytes");
    profile_.add_uint64(ProfileField::default_sample_type, index_of("inuse_space"));
    profile_.add_uint64(ProfileField::comment, index_of(comment));
    profile_.add_int64(
        ProfileField::time_nanos,
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
    for (const ProfileRow& row : rows) add_sample(row);
    // `go tool pprof` finds few of a C++ program's names itself, so the profile carries them.
    for (const arch::LoadedCode& code : code_) arch::find_function_names(code, names_);
    for (std::size_t index = 0; index < code_.size(); ++index) add_mapping(index + 1, code_[index]);
    for (const auto& [address, name] : names_) add_location(address, name);
    for (const std::string& text : strings_) profile_.add_string(ProfileField::string_table, text);
    return std::move(bytes_);
  }

 private:
  std::uint64_t index_of(const std::string& text) {
    const auto [entry, is_new] = string_indices_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  static std::uint64_t location_id_of(std::uintptr_t address) { return address + 1; }  // never 0

  void add_sample_type(const std::string& name, const std::string& unit) {
    protozero::pbf_builder<TypeField> type(profile_, ProfileField::sample_type);
    type.add_uint64(TypeField::type, index_of(name));
    type.add_uint64(TypeField::unit, index_of(unit));
  }

  void add_sample(const ProfileRow& row) {
    static constexpr std::array<std::uintptr_t, 1> kUnknown{};
    protozero::pbf_builder<SampleField> sample(profile_, ProfileField::sample);
    for (const std::uintptr_t address : row.stack.empty() ? kUnknown : row.stack) {
      names_.try_emplace(address);
      sample.add_uint64(SampleField::location_id, location_id_of(address));
    }
    for (const std::uint64_t value :
         {row.allocated_objects, row.allocated_bytes, row.live_objects, row.live_bytes}) {
      sample.add_uint64(SampleField::value, value);
    }
  }

  void add_mapping(std::uint64_t id, const arch::LoadedCode& code) {
    protozero::pbf_builder<MappingField> mapping(profile_, ProfileField::mapping);
    mapping.add_uint64(MappingField::id, id);
    mapping.add_uint64(MappingField::start, code.start);
    mapping.add_uint64(MappingField::limit, code.end);
    mapping.add_uint64(MappingField::offset, code.file_offset);
    mapping.add_uint64(MappingField::file, index_of(code.file));
    mapping.add_uint64(MappingField::build_id, index_of(code.build_id));
    // Otherwise pprof looks for them, as in an unstripped copy of the file.
    mapping.add_bool(MappingField::has_functions,
                     std::none_of(names_.lower_bound(code.start), names_.lower_bound(code.end),
                                  [](const auto& entry) { return entry.second.empty(); }));
  }

  // The index of its name serves as its id.
  std::uint64_t function_id_of(const std::string& name) {
    const std::uint64_t id = index_of(name);
    if (!function_ids_.insert(id).second) return id;
    protozero::pbf_builder<FunctionField> function(profile_, ProfileField::function);
    function.add_uint64(FunctionField::id, id);
    // pprof demangles a name that is the same as the system's.
    function.add_uint64(FunctionField::name, id);
    function.add_uint64(FunctionField::system_name, id);
    return id;
  }

  void add_location(std::uintptr_t address, const std::string& found_name) {
    const auto code = std::ranges::find_if(code_, [address](const arch::LoadedCode& candidate) {
      return address >= candidate.start && address < candidate.end;
    });
    const std::string name = code == code_.end() ? "[unknown]" : found_name;
    const std::uint64_t function = name.empty() ? 0 : function_id_of(name);
    protozero::pbf_builder<LocationField> location(profile_, ProfileField::location);
    location.add_uint64(LocationField::id, location_id_of(address));
    location.add_uint64(LocationField::address, address);
    if (code != code_.end())
      location.add_int64(LocationField::mapping_id, code - code_.begin() + 1);
    if (function != 0) {
      protozero::pbf_builder<LineField>(location, LocationField::line)
          .add_uint64(LineField::function_id, function);
    }
  }

  std::string bytes_;
  protozero::pbf_builder<ProfileField> profile_{bytes_};
  std::vector<std::string> strings_{""};
  std::map<std::string, std::uint64_t> string_indices_{{"", 0}};
  std::map<std::uintptr_t, std::string> names_;  // of the function at each address
  std::set<std::uint64_t> function_ids_;
  std::vector<arch::LoadedCode> code_ = arch::loaded_code();
};

std::string in_gzip(std::string bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  constexpr std::size_t kMostGzipHeaderBytes = 32;
  std::string packed(compressBound(bytes.size()) + kMostGzipHeaderBytes, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);  // it cannot fail, with that much room
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// Unformatted, so that the stream's width and locale count for nothing.
void write_bytes(std::ostream& out, const std::string& bytes) {
  out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
}

}  // namespace

void write_pprof(std::ostream& out, std::span<const ProfileRow> rows, const std::string& comment) {
  write_bytes(out, in_gzip(ProfileEncoder().encode(rows, comment)));
}

void write_chrome_trace(std::ostream& out, std::span<const TraceRow> rows,
                        const std::map<int, std::string>& thread_names) {
  const char* separator = "\n";
  const pid_t process = getpid();
  const auto write_event = [&](nlohmann::json event) {
    event["pid"] = process;
    write_bytes(out, std::exchange(separator, ",\n") +
                         event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  };
  write_bytes(out, R"({"traceEvents":[)");
  for (const auto& [thread, name] : thread_names) {
    write_event({{"ph", "M"},
                 {"cat", "__metadata"},
                 {"name", "thread_name"},
                 {"ts", 0},
                 {"tid", thread},
                 {"args", {{"name", name}}}});
  }
  for (const TraceRow& row : rows) {
    nlohmann::json arguments = nlohmann::json::object();
    for (const auto& argument : row.arguments) {
      std::visit([&](const auto& value) { arguments[argument.first] = value; }, argument.second);
    }
    // Whole microseconds: a reader's rounding of fractions could make neighbours overlap.
    constexpr std::chrono::microseconds kUnit{1};
    write_event({{"ph", "X"},
                 {"cat", row.category},
                 {"name", row.name},
                 {"ts", row.start / kUnit},
                 {"dur", (row.end / kUnit) - (row.start / kUnit)},
                 {"tid", row.thread},
                 {"args", std::move(arguments)}});
  }
  write_bytes(out, "\n]}\n");
}

}  // namespace tandem::detail
