package dev.tarn.bench;

import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import java.io.IOException;
import org.openjdk.jmh.util.ListStatistics;

/** How long the command takes from its start to its end, beside a JVM that does nothing. */
final class Command {
  static final String NAME = "Command";

  private static final int ROUNDS = 15;

  private Command() {}

  static void run() throws IOException {
    time(
        "tarn count",
        "build/dist/bin/tarn",
        "count",
        Rig.fixtures(Rig.local()).prepared(Recipes.MEDIUM));
    time("java --version", "java", "--version");
  }

  private static void time(String row, String... command) throws IOException {
    var millis = new ListStatistics();
    for (int round = 0; round < ROUNDS; round++) {
      long start = System.nanoTime();
      Process process =
          new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD).start();
      Rig.require(process.onExit().join().exitValue() == 0);
      millis.addValue((System.nanoTime() - start) / 1e6);
    }
    Figures.add(NAME, row, "ms", millis.getPercentile(50));
  }
}
