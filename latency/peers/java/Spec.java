/** The command line, as peer_arguments() in ../protocol.cpp writes it. Times are in nanoseconds. */
record Spec(String family, long arrayBytes, int multiple, int halvings, long warmUp, int threads,
            long length, long rate, long stallThreshold) {
  static Spec parse(String[] words) {
    return new Spec(words[0], Long.parseLong(words[1]), Integer.parseInt(words[2]),
                    Integer.parseInt(words[3]), Long.parseLong(words[4]),
                    Integer.parseInt(words[5]), Long.parseLong(words[6]),
                    Long.parseLong(words[7]), Long.parseLong(words[8]));
  }
}
