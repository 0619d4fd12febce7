package dev.tarn.cli;

import dev.tarn.Source;
import java.util.function.BiFunction;
import picocli.CommandLine.Option;

/** The options of every command that prints rows. */
final class ReadOptions {
  @Option(
      names = "--columns",
      split = ",",
      paramLabel = "COL",
      description = "Print only these columns.")
  String[] columns = {};

  @Option(names = "--source", description = "all (the default), base or wal.")
  Source source = Source.ALL;

  <T> T select(T read, BiFunction<T, String[], T> select) {
    return columns.length == 0 ? read : select.apply(read, columns);
  }
}
