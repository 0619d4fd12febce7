package dev.tarn.bench;

import dev.tarn.bench.report.Figures;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Runs benchmarks that are not Java. Each prints its figures, one to a line. */
final class Programs {
  private Programs() {}

  static void measure(String... command) throws IOException {
    Process program =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    List<String> lines = program.inputReader().lines().toList();
    if (program.onExit().join().exitValue() != 0) {
      throw new IOException(List.of(command) + " failed");
    }
    Figures.addAll(lines);
  }

  /** Runs the vector peers, if {@code TARN_BENCH_PYTHON} names an interpreter that has them. */
  static void measurePeers(String... arguments) throws IOException {
    String python = System.getenv("TARN_BENCH_PYTHON");
    if (python == null) {
      System.out.println("TARN_BENCH_PYTHON is not set, so the vector peers are left out.");
    } else {
      measure(
          Stream.concat(Stream.of(python, "benchmarks/peers/vectors.py"), Stream.of(arguments))
              .toArray(String[]::new));
    }
  }
}
