package dev.tarn.testing;

import java.util.List;

/** What went through an {@link S3Front} during one measurement. */
public record Traffic(List<Exchange> exchanges, int connections) {
  /**
   * One request and its answer.
   *
   * @param trip one more than the highest trip that had been answered when the request came
   */
  public record Exchange(
      String method, String target, long sentBytes, long receivedBytes, int trip) {}

  public int requests() {
    return exchanges.size();
  }

  /** Counts the requests whose path or query has {@code text}. */
  public long requests(String text) {
    return exchanges.stream().filter(exchange -> exchange.target().contains(text)).count();
  }

  /**
   * Returns the length of the longest chain of requests that waited for each other. It needs a
   * delay.
   */
  public int trips() {
    return exchanges.stream().mapToInt(Exchange::trip).max().orElse(0);
  }

  public long sentBytes() {
    return exchanges.stream().mapToLong(Exchange::sentBytes).sum();
  }

  public long receivedBytes() {
    return exchanges.stream().mapToLong(Exchange::receivedBytes).sum();
  }
}
