package dev.tarn.bench;

import dev.tarn.Freshness;
import dev.tarn.IndexOptions;
import dev.tarn.IndexType;
import dev.tarn.Input;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.report.Figures;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** A table on S3 that has only ever had puts, and no maintenance, beside a compact copy of it. */
final class ManyPuts {
  static final String NAME = "ManyPuts";

  private static final int PUTS = 100_000;
  private static final int PUTS_BEFORE_INDEX = 5000;

  private ManyPuts() {}

  static void run() throws IOException {
    if (!Rig.canAddDelay()) {
      return;
    }
    String uri = Rig.fixtures(Rig.s3()).scratch("many-puts");
    String compactUri = Rig.fixtures(Rig.s3()).scratch("many-puts-compact");
    try (Session session = Session.builder().build()) {
      Table table =
          session.create(
              uri, Input.empty(Items.SCHEMA), Items.KEY, TableOptions.of(Rig.s3().options()));
      put(table, 0, PUTS_BEFORE_INDEX);
      table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
      put(table, PUTS_BEFORE_INDEX, PUTS);
      table.copyTo(compactUri);
      Table compact = session.open(compactUri, Rig.s3().options());
      compact.compact();
      compact.optimizeIndex("vector");
      compact.cleanup(Duration.ZERO);
      read("after 100,000 puts", table);
      read("compact", compact);
    }
  }

  private static void put(Table table, long first, long end) {
    AtomicLong next = new AtomicLong(first);
    Threads.race(
        12,
        thread -> {
          for (long row; (row = next.getAndIncrement()) < end; ) {
            table.put(Items.rows(row, 1).get(0));
          }
        });
  }

  private static void read(String name, Table written) throws IOException {
    Figures.add(NAME, name, "versions", (double) written.version());
    Figures.add(NAME, name, "fragments", (double) written.info().fragments());
    long bytes = written.info().sizeBytes() + written.cleanupDryRun(Duration.ZERO).bytes();
    Figures.add(NAME, name, "MB in all versions", bytes / 1e6);
    try (S3Front front = Rig.front(20);
        Session session = Session.builder().build()) {
      Table table = session.open(written.uri(), Rig.through(front.port()).options());
      Figures.add(
          NAME,
          name,
          "trips of a cold get",
          front.measure(() -> Rig.require(table.get(Items.key(7)).isPresent())).trips());
      table.prewarm();
      AtomicLong row = new AtomicLong();
      Runnable get =
          () -> Rig.require(table.get(Items.key(row.addAndGet(7919) % PUTS)).isPresent());
      Runnable scan = () -> Rig.require(table.scan().where("shelf >= 0").count() == PUTS);
      Runnable search = () -> table.search("vector", new float[128]).select(Items.KEY).rows();
      Figures.add(NAME, name, "get ms", 1000 / Rates.of(1, unused -> get.run()));
      Figures.add(NAME, name, "scan ms", 1000 / Rates.of(1, unused -> scan.run()));
      Figures.add(NAME, name, "search ms", 1000 / Rates.of(1, unused -> search.run()));
      Table stale =
          session.open(
              table.uri(),
              TableOptions.of(Rig.through(front.port()).options())
                  .freshness(Freshness.within(Duration.ofHours(1))));
      Runnable compute = () -> stale.search("vector", new float[128]).select(Items.KEY).rows();
      Figures.add(
          NAME, name, "the same without its trip", 1000 / Rates.of(1, unused -> compute.run()));
    }
  }
}
