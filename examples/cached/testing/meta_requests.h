// A seeded source of meta requests, with classic ones on the same keys among them.

#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace tandem::test {

// Each request has a certain end. None meets a difference that docs/cached.md lists, and all
// lifetimes are multiples of 10,000 seconds.
class MetaRequests {
 public:
  explicit MetaRequests(std::uint64_t seed) : random_(seed), prefix_(std::to_string(seed)) {}

  std::string next() {
    is_encoded_ = one_in(6);
    key_ = is_encoded_ ? any({"ACAK", "AA0KIA==", "/+8="}) : prefix_ + any({"a", "b"});
    // A number keeps its length: memcached drops an item's marks, and a T, when it grows.
    const std::string value = any({"500000", "500000", "", "text", "a\r\nb"});
    const std::string length = std::to_string(value.size());
    switch (random_() % 12) {
      case 0:
      case 1:
      case 2:
        return line("ms", " " + length,
                    {"c", "I", cas(), "F4294967295", "T" + lifetime(),
                     "M" + any({"S", "E", "A", "P", "R", "S", "x"})}) +
               value + "\r\n";
      case 3: return line("md", "", {"I", cas(), "T" + lifetime()});
      case 4: return line("md", " I", {cas(), "T" + lifetime()});
      case 5:
      case 6:
        return line("ma", " J500000",
                    {"c", "v", cas(), "D" + any({"0", "7"}), "M" + any({"I", "+", "D", "-", "x"})},
                    timed());
      case 7:
        key_ = prefix_ + "a";
        return any({"gets " + key_, "touch " + key_ + " 20000", "incr " + key_ + " 3",
                    "delete " + key_, "set " + key_ + " 5 10000 " + length + "\r\n" + value}) +
               "\r\n";
      default: return line("mg", "", {"c", "f", "h", "s", "u", "v", "Pproxy"}, timed());
    }
  }

  // Later requests for the same key may use a cas number that this answer gives.
  void hear(const std::string& answer) {
    const std::size_t at = answer.find(" c");
    if (at != std::string::npos && !answer.starts_with("CLIENT_ERROR")) {
      heard_[key_] = std::stoull(answer.substr(at + 2));
    }
  }

 private:
  using Words = std::vector<std::string>;

  bool one_in(std::size_t count) { return random_() % count == 0; }
  std::string any(const Words& words) { return words[random_() % words.size()]; }
  std::string lifetime() { return any({"0", "10000", "20000"}); }
  std::string cas() { return "C" + any({"0", "1", "999999999", heard(), heard(), heard()}); }
  std::string heard() { return std::to_string(heard_[key_]); }

  // The flags whose order matters.
  std::string timed() {
    std::string flags = one_in(3) ? " R" + any({"0", "5000", "15000"}) : "";
    const bool creates = one_in(3);
    if (creates) flags += " N" + lifetime();
    return flags +
           any({"", " t", " t", " T" + lifetime() + " t", creates ? "" : " t T20000", " T-1"});
  }

  std::string line(const std::string& name, const std::string& first, Words flags,
                   const std::string& last = "") {
    flags.insert(flags.end(), {"q", "Oopaque"});
    // memcached may return a decoded key as it is.
    if (!is_encoded_ || name != "mg") flags.emplace_back("k");
    std::erase_if(flags, [this](const std::string&) { return one_in(2); });
    if (is_encoded_) flags.emplace_back("b");
    if (one_in(25)) flags.push_back(any({"!", "z", "\xff", "v v", "Tx", "C-1", "F", "MSS", "D"}));
    std::shuffle(flags.begin(), flags.end(), random_);
    std::string text = name + " " + key_ + first;
    for (const std::string& flag : flags) text += (one_in(20) ? "  " : " ") + flag;
    return text + last + "\r\n";
  }

  std::mt19937_64 random_;
  std::string prefix_;
  std::string key_;
  bool is_encoded_ = false;
  std::map<std::string, std::uint64_t> heard_;
};

}  // namespace tandem::test
