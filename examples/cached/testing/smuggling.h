// Requests that the server refuses, each with a value that would empty the cache if it were run.

#pragma once

#include <string>
#include <vector>

namespace tandem::test {

struct Smuggler {
  std::string request;
  std::string answer;
  bool ends_connection = true;
};

// Its header, flags and lifetime, key, and value.
inline Smuggler binary_set() {
  using namespace std::string_literals;
  return {"\x80\x01\0\x01\x08\0\0\0\0\0\0\x16mark"s + std::string(16, '\0') + "k\r\nflush_all\r\n",
          "\x81\x01\0\0\0\0\0\x83\0\0\0\x24mark"s + std::string(8, '\0') +
              "the binary protocol is not supported"};
}

// `limit` is the size of the largest value that the server takes.
inline std::vector<Smuggler> smugglers(std::size_t limit) {
  using namespace std::string_literals;
  const std::string value = "\r\nflush_all\r\n";  // 13 bytes
  const std::string block = "\r\n" + value + "\r\n";
  const std::string bad_format = "CLIENT_ERROR bad command line format\r\n";
  const std::string bad_chunk = "CLIENT_ERROR bad data chunk\r\n";
  const std::string too_large = "SERVER_ERROR object too large for cache\r\n";
  const std::string long_key(251, 'k');

  std::vector<Smuggler> all;
  for (const std::string& line :
       {"MS k 13"s, "SET k 0 0 13"s, "sett k 0 0 13"s, "\tset k 0 0 13"s, "\0set k 0 0 13"s,
        "POST / HTTP/1.1"s, "*3\r\n$3\r\nSET"s, "\x16\x03\x01"s}) {
    all.push_back({line + block, "ERROR\r\n"});
  }
  all.push_back(binary_set());

  for (const std::string& words : {"k S13 T0"s, "13"s, "13 T0"s, "two words 13"s, "k 0 13"s,
                                   "k 0 q 13 T0"s, "k 0\0 13"s, "k\0 13"s, "k -13"s}) {
    all.push_back({"ms " + words + block, bad_format});
  }
  all.push_back({"ms k\n 13" + block, bad_format + "ERROR\r\n"});
  all.push_back({"ms k 1 q\r\nxxx" + block, bad_chunk});
  all.push_back({"ms " + long_key + " 13 q" + block, bad_format, false});
  all.push_back({"ms k 13 q !" + block, "CLIENT_ERROR invalid flag\r\n", false});
  all.push_back({"ms k 13 b" + block, "CLIENT_ERROR error decoding key\r\n", false});
  all.push_back({"ms k 13 MX" + block, "CLIENT_ERROR invalid mode for ms M token\r\n", false});
  all.push_back({"ms k " + std::to_string(limit + value.size()) + " q\r\n" +
                     std::string(limit - 2, 'x') + block,
                 too_large, false});

  for (const std::string verb : {"set", "add", "replace", "append", "prepend", "cas"}) {
    for (const std::string reply : {"", " noreply"}) {
      const auto request = [&](const std::string& words, const std::string& rest) {
        return verb + " " + words + (verb == "cas" ? " 1" : "") + reply + rest;
      };
      const auto if_asked = [&](const std::string& answer) { return reply.empty() ? answer : ""; };
      for (const std::string& words :
           {""s, "k"s, "0 0 13"s, "two words 0 0 13"s, "k 1 0 0 13"s, "k\0 0 0 13"s,
            "k 0 0 0 1\0 0 0 13"s, "k 0 0 0\0 0 0 13"s, "k x 0 13"s, "k 4294967296 0 13"s,
            "k 0 x 13"s, "k 0 0 -13"s, "k 0 0 13x"s, "k 0 0 4294967296"s}) {
        all.push_back({request(words, block), bad_format});
      }
      all.push_back({request("k 0 0 1", "\r\nxxx" + block), bad_chunk});
      all.push_back({request(std::string(20'000, 'k') + " 0 0 13", block), ""});

      // These two are skipped, if they are as long as they say.
      const std::string large = "k 0 0 " + std::to_string(limit + value.size());
      const std::string padding = "\r\n" + std::string(limit - 2, 'x');
      all.push_back({request(large, padding + block), if_asked(too_large), false});
      all.push_back({request(long_key + " 0 0 13", block), if_asked(bad_format), false});
      all.push_back({request(large, padding + std::string(17, 'x') + block),
                     if_asked(too_large) + bad_chunk});
      all.push_back(
          {request(long_key + " 0 0 1", "\r\nxxx" + block), if_asked(bad_format) + bad_chunk});
    }
  }
  return all;
}

}  // namespace tandem::test
