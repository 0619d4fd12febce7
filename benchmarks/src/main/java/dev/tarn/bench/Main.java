package dev.tarn.bench;

import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.report.Figures;
import dev.tarn.bench.report.Report;
import dev.tarn.testing.S3Server;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Pattern;
import org.openjdk.jmh.runner.RunnerException;

/**
 * Runs {@code prepare}, {@code jmh} or {@code bench} for the benchmarks whose names match a
 * pattern.
 */
public final class Main {
  /** A benchmark, and the tables that it needs on S3 and on the local disk. */
  private record Plan(String name, List<Recipe> onS3, List<Recipe> onDisk) {}

  private static final List<Plan> PLANS =
      List.of(
          new Plan("ConcurrentOpen", List.of(Recipes.SMALL), List.of()),
          new Plan("ColdOpen", List.of(Recipes.SMALL, Recipes.LONG_HISTORY), List.of()),
          new Plan("LocalGet", List.of(), List.of(Recipes.MEDIUM, Recipes.LARGE)),
          new Plan("S3Get", List.of(Recipes.LARGE), List.of()),
          new Plan("Ingest", List.of(Recipes.TEMPLATE), List.of()),
          new Plan("Bulk.Write", List.of(), List.of()),
          new Plan("Bulk.Scan", List.of(), List.of()),
          new Plan(
              Counts.NAME,
              List.of(
                  Recipes.SMALL,
                  Recipes.LONG_HISTORY,
                  Recipes.LARGE,
                  Recipes.LARGE_APPENDED,
                  Recipes.TEMPLATE),
              List.of()));

  private static final Duration ORPHAN_AGE = Duration.ofHours(6);

  private Main() {}

  public static void main(String[] arguments) throws IOException, RunnerException {
    String command = arguments[0];
    List<Plan> plans =
        PLANS.stream()
            .filter(plan -> Pattern.compile(arguments[1]).matcher(plan.name()).find())
            .toList();
    System.setProperty(
        Rig.RUN_ID,
        Objects.requireNonNullElse(
            System.getenv("TARN_BENCH_RUN_ID"), UUID.randomUUID().toString()));
    if (System.getenv(Rig.BASE_VARIABLE) == null) {
      System.setProperty(
          Rig.SERVER_PORT, String.valueOf(S3Server.start(Rig.FOLDER.resolve("s3")).port()));
    }
    Fixtures onS3 = Rig.fixtures(Rig.s3());
    Fixtures onDisk = Rig.fixtures(Rig.local());
    prepare(onS3, plans.stream().flatMap(plan -> plan.onS3().stream()).toList());
    prepare(onDisk, plans.stream().flatMap(plan -> plan.onDisk().stream()).toList());
    if (command.equals("prepare")) {
      return;
    }

    Figures.clear();
    try {
      for (Plan plan : plans) {
        run(plan);
      }
    } finally {
      onS3.finish();
      onDisk.finish();
    }
    Report report = new Report(Figures.read());
    System.out.println(report.tables());
    if (command.equals("bench") && plans.equals(PLANS) && Rig.canAddDelay()) {
      report.writeInto(Path.of("docs"));
    }
  }

  private static void prepare(Fixtures fixtures, List<Recipe> recipes) {
    fixtures.sweep(Instant.now().minus(ORPHAN_AGE));
    for (Recipe recipe : recipes) {
      if (fixtures.prepare(recipe)) {
        System.out.println("Made " + fixtures.prepared(recipe));
      }
    }
  }

  private static void run(Plan plan) throws IOException, RunnerException {
    if (!plan.name().equals(Counts.NAME)) {
      Forks.run(plan.name(), !plan.onS3().isEmpty());
    } else if (Rig.canAddDelay()) {
      new Counts().run();
    }
  }
}
