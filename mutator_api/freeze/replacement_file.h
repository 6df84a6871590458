#pragma once

// A file that is written under a temporary name, and then takes another's place in one step.
//
// The temporary name is always the same, and its writer holds a lock on the file. So a second
// writer is refused, an older state never overwrites a newer one, and a file that a killed writer
// has left is known by its lack of a lock.

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

namespace tandem::detail {

// Each function throws std::system_error.
class ReplacementFile {
 public:
  explicit ReplacementFile(const std::filesystem::path& path);
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  // Removes the temporary file, unless it has been committed.
  ~ReplacementFile();

  [[nodiscard]] int descriptor() const { return file_.get(); }

  // Returns the file's size once both it and its new name are on the disk.
  std::uint64_t commit();

  // `failure` completes "tandem: save() to PATH ...".
  [[noreturn]] void fail(int error, const std::string& failure) const;

 private:
  class Descriptor {
   public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&&) = delete;
    ~Descriptor() {
      if (number_ >= 0) close(number_);
    }
    [[nodiscard]] int get() const { return number_; }

   private:
    int number_;
  };

  void require(bool has_worked, const char* failure) const;
  [[nodiscard]] Descriptor open_directory() const;
  [[nodiscard]] Descriptor create() const;
  [[nodiscard]] bool lock_temporary(const Descriptor& file) const;
  void copy_permissions() const;

  const std::filesystem::path path_;  // with its links followed, so that they stay links
  const std::string name_ = path_.filename();
  const std::string temporary_name_ = name_ + ".saving";
  const Descriptor directory_ = open_directory();
  const Descriptor file_ = create();
  bool is_renamed_ = false;
};

}  // namespace tandem::detail
