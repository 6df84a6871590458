#include "mutator_api/freeze/replacement_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace tandem::detail {

ReplacementFile::ReplacementFile(const std::filesystem::path& path)
    : path_(std::filesystem::weakly_canonical(std::filesystem::absolute(path))) {}

ReplacementFile::~ReplacementFile() {
  if (!is_renamed_) unlinkat(directory_.get(), temporary_name_.c_str(), 0);
}

void ReplacementFile::fail(int error, const std::string& failure) const {
  throw std::system_error(error, std::generic_category(),
                          "tandem: save() to " + path_.string() + " " + failure);
}

void ReplacementFile::require(bool has_worked, const char* failure) const {
  const int error = errno;
  if (!has_worked) fail(error, failure);
}

ReplacementFile::Descriptor ReplacementFile::open_directory() const {
  if (const auto status = std::filesystem::status(path_);
      name_.empty() || (exists(status) && !is_regular_file(status))) {
    fail(EINVAL, "would replace something that is no regular file");
  }
  const std::filesystem::path parent = path_.parent_path();
  Descriptor directory(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require(directory.get() >= 0, "could not open its directory");
  return directory;
}

// A file that was left is not written again, because others may have it open, or may own it.
ReplacementFile::Descriptor ReplacementFile::create() const {
  const char* name = temporary_name_.c_str();
  for (;;) {
    Descriptor made(
        openat(directory_.get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (made.get() >= 0) {
      if (lock_temporary(made)) return made;
      continue;
    }
    require(errno == EEXIST, "could not make its .saving file");
    const Descriptor found(
        openat(directory_.get(), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    require(found.get() >= 0 || errno == ENOENT, "could not open the .saving file that is there");
    if (found.get() >= 0 && lock_temporary(found)) {
      require(unlinkat(directory_.get(), name, 0) == 0, "could not remove an old .saving file");
    }
  }
}

// Returns false if the lock's last holder has renamed or removed the file.
bool ReplacementFile::lock_temporary(const Descriptor& file) const {
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    require(errno == EWOULDBLOCK, "could not lock its .saving file");
    fail(EBUSY, "was refused, because another save to it is under way");
  }
  struct stat locked{};
  struct stat named{};
  require(fstat(file.get(), &locked) == 0, "could not examine its .saving file");
  if (fstatat(directory_.get(), temporary_name_.c_str(), &named, AT_SYMLINK_NOFOLLOW) != 0) {
    require(errno == ENOENT, "could not examine its .saving file");
    return false;
  }
  return locked.st_dev == named.st_dev && locked.st_ino == named.st_ino;
}

// Only root may give a file away. The old group's rights must not pass to another group.
void ReplacementFile::copy_permissions() const {
  struct stat old{};
  if (fstatat(directory_.get(), name_.c_str(), &old, 0) != 0) {
    require(errno == ENOENT, "could not read the old file's permissions");
    return;
  }
  const bool has_group = fchown(file_.get(), old.st_uid, old.st_gid) == 0 ||
                         fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
  const mode_t kept = S_IRWXU | (has_group ? S_IRWXG : 0) | S_IRWXO;
  require(fchmod(file_.get(), old.st_mode & kept) == 0, "could not set the permissions");
}

std::uint64_t ReplacementFile::commit() {
  copy_permissions();
  struct stat written{};
  require(fsync(file_.get()) == 0 && fstat(file_.get(), &written) == 0,
          "could not sync the new file");
  is_renamed_ =
      renameat(directory_.get(), temporary_name_.c_str(), directory_.get(), name_.c_str()) == 0;
  require(is_renamed_, "could not rename the new file");
  require(fsync(directory_.get()) == 0,
          "has replaced the file, but could not sync its directory, so a crash may bring the old "
          "one back");
  return static_cast<std::uint64_t>(written.st_size);
}

}  // namespace tandem::detail
