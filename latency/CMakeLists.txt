# tandem-latency
