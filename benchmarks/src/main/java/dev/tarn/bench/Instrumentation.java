package dev.tarn.bench;

import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.Turns.Rival;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.testing.Threads;
import java.util.stream.IntStream;

/** What the latency histograms cost the quickest call that there is: a warm local lookup. */
final class Instrumentation {
  static final String NAME = "Instrumentation";

  private static final int LOOKUPS_EACH = 1000;

  private Instrumentation() {}

  static void run() {
    Turns.compare(NAME, "2 x 1,000 lookups", 300, rival("off", false), rival("on", true));
  }

  private static Rival rival(String name, boolean records) {
    String uri = Rig.fixtures(Rig.local()).prepared(Recipes.MEDIUM);
    Table table = Session.builder().recordLatencies(records).build().open(uri);
    Getter getter = new Getter(Recipes.MEDIUM.rows(), key -> table.get(key).isPresent());
    return new Rival(
        name,
        () ->
            Threads.race(
                2, thread -> IntStream.range(0, LOOKUPS_EACH).forEach(turn -> getter.getAny())));
  }
}
