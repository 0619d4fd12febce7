package dev.tarn.bench;

import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.Threads;
import dev.tarn.testing.Traffic;
import java.time.Duration;
import java.util.Map;
import java.util.function.BiFunction;

/**
 * Counts the requests, trips and bytes of single operations at full size. Nothing here is timed.
 */
final class Counts {
  static final String NAME = "Counts";

  private static final int GENERATIONS = 1000;

  private final S3Front front = Rig.front(0);
  private final Base base = Rig.through(front.port());

  static void run() {
    if (Rig.canAddDelay()) {
      new Counts().countAll();
    }
  }

  private void countAll() {
    opens("open, new table", Recipes.SMALL);
    opens("open, 10,000 versions and fragments", Recipes.LONG_HISTORY);
    lookups("get, 1M rows", Recipes.LARGE, Getter::tarn);
    lookups("get, 1M rows after 1,000 appends", Recipes.LARGE_APPENDED, Getter::tarn);
    lookups(
        "Lance's get, 1M rows", Recipes.LARGE, (base, recipe) -> Getter.lance(base, recipe, true));
    byRow();
    scan();
    pendingGenerations();
    commits();
    search();
  }

  private void opens(String name, Recipe recipe) {
    try (Session session = Session.builder().build()) {
      count(name, () -> session.open(base.uri(recipe.folder()), base.options()));
    }
  }

  private void lookups(String name, Recipe recipe, BiFunction<Base, Recipe, Getter> open) {
    Getter table = open.apply(base, recipe);
    count(name + ", cold", table::getAny);
    S3Get.warm(table);
    count(name + ", warm", table::getAny);
  }

  private void byRow() {
    String uri = Rig.fixtures(Rig.s3()).workingCopy(Recipes.TEMPLATE);
    try (Session session = Session.builder().cacheData(false).build()) {
      Table table = session.open(uri, base.options());
      table.setProperties(Map.of("layout", "rows"));
      table.compact();
      table.prewarm();
      table.get(Items.key(0));
      count("get, layout rows, warm", () -> Rig.require(table.get(Items.key(5000)).isPresent()));
    }
  }

  private void scan() {
    try (Session session = Session.builder().build()) {
      Table table = session.open(base.uri(Recipes.LARGE.folder()), base.options());
      count(
          "scan, 1M rows, cold",
          () -> Rig.require(table.scan().rows().count() == Recipes.LARGE.rows()));
      count(
          "scan with a filter that all pass",
          () ->
              Rig.require(
                  table.scan().where("text <> ?", "m").rows().count() == Recipes.LARGE.rows()));
    }
  }

  private void pendingGenerations() {
    String uri = Rig.fixtures(Rig.s3()).workingCopy(Recipes.TEMPLATE);
    long first = Recipes.TEMPLATE.rows();
    try (Session writer = Session.builder().autoMerge(false).build();
        Session reader = Session.builder().build()) {
      Table written = writer.open(uri, Rig.s3().options());
      for (int generation = 0; generation < GENERATIONS; generation++) {
        written.ingest(Items.rows(first + generation, 1));
      }
      Table table = reader.open(uri, base.options());
      String name = "1,000 generations pending: ";
      count(name + "base hit, cold", () -> Rig.require(table.get(Items.key(0)).isPresent()));
      count(
          name + "missing key from 12 threads, cold",
          () -> Threads.race(12, thread -> Rig.require(table.get("none").isEmpty())));
      count(
          name + "WAL hit, warm",
          () -> Rig.require(table.get(Items.key(first + GENERATIONS / 2)).isPresent()));
      count(name + "missing key, warm", () -> Rig.require(table.get("none").isEmpty()));
    }
  }

  /** On copies, which have their source's fragments and key runs. */
  private void commits() {
    for (Recipe recipe : new Recipe[] {Recipes.SMALL, Recipes.LARGE_APPENDED}) {
      try (Session session = Session.builder().build()) {
        String uri = Rig.fixtures(Rig.s3()).scratch("commits-" + recipe.name());
        session.open(base.uri(recipe.folder()), Rig.s3().options()).copyTo(uri);
        Table table = session.open(uri, TableOptions.of(base.options()));
        count(
            "append of a row, cold, as fragment " + (table.info().fragments() + 1),
            () -> table.append(Items.rows(-1, 1)));
      }
    }
  }

  private void search() {
    String uri = Rig.fixtures(Rig.s3()).workingCopy(Recipes.TEMPLATE);
    try (Session builder = Session.builder().build();
        Session reader = Session.builder().build()) {
      builder
          .open(uri, Rig.s3().options())
          .createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
      Table table = reader.open(uri, base.options());
      Runnable search = () -> table.search("vector", new float[128]).select(Items.KEY).rows();
      count("vector search, cold", search);
      count("vector search, warm", search);
      table.get("none");
      count("missing key, warm", () -> Rig.require(table.get("none").isEmpty()));
    }
  }

  private void count(String name, Runnable operation) {
    front.setDelay(Duration.ofMillis(50));
    Traffic traffic = front.measure(operation);
    front.setDelay(Duration.ZERO);
    Figures.add(NAME, name, "trips", traffic.trips());
    Figures.add(NAME, name, "requests", traffic.requests());
    Figures.add(NAME, name, "to the WAL", (double) traffic.requests("wal"));
    Figures.add(NAME, name, "KB read", traffic.receivedBytes() / 1000.0);
    Figures.add(NAME, name, "KB written", traffic.sentBytes() / 1000.0);
  }
}
