package dev.tarn.bench;

import dev.tarn.Freshness;
import dev.tarn.Session;
import dev.tarn.SessionStats;
import dev.tarn.SnapshotRef;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import dev.tarn.bench.report.Figures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.apache.arrow.memory.RootAllocator;
import org.lance.ReadOptions;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;
import org.openjdk.jmh.util.ListStatistics;

/** 144 opens of one S3 table from 12 threads. Each table is closed at once. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 5)
@Measurement(iterations = 7)
public class ConcurrentOpen {
  private static final int THREADS = 12;
  private static final int OPENS_EACH = 12;

  /** Who opens, and how. A cold session is shared by the threads, and new for each round. */
  public enum Way {
    TARN_SESSION_FOR_EACH_OPEN,
    TARN_COLD_SESSION,
    TARN_GLOBAL_SESSION,
    TARN_WITHIN,
    TARN_SNAPSHOT,
    LANCE_AS_IT_COMES,
    LANCE_COLD_SESSION,
    LANCE_WARM_PINNED
  }

  @Param public Way way;

  @Param({"0", "20"})
  public int delayMillis;

  private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);
  private final RootAllocator allocator = new RootAllocator();
  private final ListStatistics openMillis = new ListStatistics();
  private final LongAdder built = new LongAdder();
  private final LongAdder hits = new LongAdder();
  private final LongAdder requests = new LongAdder();
  private Base base;
  private String uri;
  private Runnable open = () -> {};
  private Runnable endRound = () -> {};
  private boolean isMeasured;

  @Setup
  public void find() {
    uri = Rig.fixtures(Rig.s3()).prepared(Recipes.SMALL);
    base = Rig.s3(delayMillis);
  }

  @Setup(Level.Iteration)
  public void beginRound(IterationParams iteration) {
    isMeasured = iteration.getType() == IterationType.MEASUREMENT;
    TableOptions options = TableOptions.of(base.options());
    open =
        switch (way) {
          case TARN_SESSION_FOR_EACH_OPEN ->
              () -> {
                try (Session own = Session.builder().build()) {
                  own.open(uri, options).close();
                  count(own.stats(), 1);
                }
              };
          case TARN_COLD_SESSION -> opening(Session.builder().build(), options);
          case TARN_GLOBAL_SESSION -> opening(Session.global(), options);
          case TARN_WITHIN ->
              opening(Session.global(), options.freshness(Freshness.within(Duration.ofHours(1))));
          case TARN_SNAPSHOT -> {
            SnapshotRef snapshot = Tarn.open(uri, options).snapshot();
            countRound(Session.global());
            yield () -> Tarn.open(snapshot, options).close();
          }
          case LANCE_AS_IT_COMES -> opening(Lance.options(base));
          case LANCE_COLD_SESSION -> opening(Lance.options(base).setSession(lanceSession()));
          case LANCE_WARM_PINNED -> {
            Runnable pinned = opening(Lance.options(base).setSession(lanceSession()).setVersion(2));
            pinned.run();
            yield pinned;
          }
        };
  }

  @Benchmark
  public void openAll() throws Exception {
    for (Future<List<Double>> thread :
        threads.invokeAll(Collections.<Callable<List<Double>>>nCopies(THREADS, this::openInTurn))) {
      thread.get().stream().filter(millis -> isMeasured).forEach(openMillis::addValue);
    }
  }

  @TearDown(Level.Iteration)
  public void endRound() {
    endRound.run();
  }

  @TearDown
  public void report(BenchmarkParams benchmark) {
    threads.shutdown();
    for (int percentile : new int[] {50, 95, 99}) {
      Figures.add(benchmark, "p" + percentile + " ms", openMillis.getPercentile(percentile));
    }
    if (way.name().startsWith("TARN")) {
      double rounds = benchmark.getMeasurement().getCount();
      Figures.add(benchmark, "registry hits", hits.doubleValue() / rounds);
      Figures.add(benchmark, "registry misses", built.doubleValue() / rounds);
      Figures.add(benchmark, "requests", requests.doubleValue() / rounds);
    }
  }

  private List<Double> openInTurn() {
    List<Double> millis = new ArrayList<>();
    for (int turn = 0; turn < OPENS_EACH; turn++) {
      long start = System.nanoTime();
      open.run();
      millis.add((System.nanoTime() - start) / 1e6);
    }
    return millis;
  }

  private Runnable opening(Session session, TableOptions options) {
    countRound(session);
    return () -> session.open(uri, options).close();
  }

  private Runnable opening(ReadOptions.Builder options) {
    return () -> Lance.open(Recipe.twin(uri), options, allocator).close();
  }

  private org.lance.Session lanceSession() {
    org.lance.Session session = org.lance.Session.builder().build();
    endRound = session::close;
    return session;
  }

  private void countRound(Session session) {
    count(session.stats(), -1);
    endRound =
        () -> {
          count(session.stats(), 1);
          session.close();
        };
  }

  private void count(SessionStats stats, int sign) {
    if (isMeasured) {
      built.add(sign * stats.storesBuilt());
      hits.add(sign * stats.storeHits());
      requests.add(sign * stats.requests());
    }
  }
}
