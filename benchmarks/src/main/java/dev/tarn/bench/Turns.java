package dev.tarn.bench;

import dev.tarn.bench.report.Figures;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.openjdk.jmh.util.ListStatistics;

/**
 * Times two close rivals in turns. Forks run one after the other, and the machine drifts by more
 * than such rivals differ.
 */
final class Turns {
  /** One way to do the work. */
  record Rival(String name, Runnable work) {}

  private Turns() {}

  /** Adds a row with each one's median, and the quartiles of the second's time over the first's. */
  static void compare(String benchmark, String row, int rounds, Rival first, Rival second) {
    var firsts = new ListStatistics();
    var seconds = new ListStatistics();
    var ratios = new ListStatistics();
    List<Rival> order = new ArrayList<>(List.of(first, second));
    int warmUps = rounds / 4 + 1;
    for (int round = -warmUps; round < rounds; round++) {
      Collections.reverse(order);
      double[] millis = order.stream().mapToDouble(Turns::millis).toArray();
      int at = order.indexOf(first);
      if (round >= 0) {
        firsts.addValue(millis[at]);
        seconds.addValue(millis[1 - at]);
        ratios.addValue(millis[1 - at] / millis[at]);
      }
    }
    Figures.add(benchmark, row, first.name() + " ms", firsts.getPercentile(50));
    Figures.add(benchmark, row, second.name() + " ms", seconds.getPercentile(50));
    Figures.add(benchmark, row, "ratio", ratios.getPercentile(50));
    Figures.add(benchmark, row, "lower quartile", ratios.getPercentile(25));
    Figures.add(benchmark, row, "upper quartile", ratios.getPercentile(75));
    Figures.add(benchmark, row, "rounds", rounds);
  }

  private static double millis(Rival rival) {
    long start = System.nanoTime();
    rival.work().run();
    return (System.nanoTime() - start) / 1e6;
  }
}
