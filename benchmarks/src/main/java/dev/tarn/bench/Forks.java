package dev.tarn.bench;

import static java.util.stream.Collectors.joining;

import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.report.Figures;
import dev.tarn.testing.S3Front;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** Runs a JMH benchmark, with a fork for each contender, and records the scores. */
final class Forks {
  private static final int DELAY_MILLIS = 20;

  private Forks() {}

  static void run(String benchmark, boolean usesS3) throws IOException, RunnerException {
    run(benchmark, 0, Rig.s3());
    if (usesS3) {
      runDelayed(benchmark);
    }
  }

  static void runDelayed(String benchmark) throws IOException, RunnerException {
    if (Rig.canAddDelay()) {
      try (S3Front front = Rig.front(DELAY_MILLIS)) {
        System.setProperty(Rig.FRONT_PORT, String.valueOf(front.port()));
        run(benchmark, DELAY_MILLIS, Rig.s3(DELAY_MILLIS));
      }
    }
  }

  private static void run(String benchmark, int delayMillis, Base s3)
      throws IOException, RunnerException {
    List<String> arguments =
        new ArrayList<>(ManagementFactory.getRuntimeMXBean().getInputArguments());
    System.getProperties().stringPropertyNames().stream()
        .filter(key -> key.startsWith("tarn.bench."))
        .forEach(key -> arguments.add("-D" + key + "=" + System.getProperty(key)));
    var options =
        new OptionsBuilder()
            .include("bench." + benchmark)
            .param("delayMillis", String.valueOf(delayMillis))
            .forks(1)
            .shouldFailOnError(true)
            .jvm(launcher(benchmark, s3).toString())
            .jvmArgs(arguments.toArray(String[]::new));
    for (RunResult run : new Runner(options.build()).run()) {
      Result<?> score = run.getPrimaryResult();
      Figures.add(
          run.getParams(),
          Figures.scoreName(score.getScoreUnit()),
          score.getStatistics().getPercentile(50));
    }
  }

  /**
   * Returns a program that starts Java with the S3 options in its environment. Lance's WAL writer
   * drops the options of its table, and would otherwise turn to AWS. A configured base is there
   * already.
   */
  private static Path launcher(String benchmark, Base s3) throws IOException {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    if (!Rig.canAddDelay()) {
      return java;
    }
    String variables =
        s3.options().entrySet().stream()
            .map(
                option ->
                    "AWS_"
                        + option.getKey().replace("aws_", "").toUpperCase(Locale.ROOT)
                        + "="
                        + option.getValue())
            .collect(joining(" "));
    if (benchmark.equals("Upsert.ByBTree")) {
      // Lance's join of all wide rows fails in its default pool of 100 MB.
      variables += " LANCE_MEM_POOL_SIZE=" + (4L << 30);
    }
    Path script = Rig.FOLDER.resolve("java").toAbsolutePath();
    Files.writeString(script, "#!/bin/sh\n" + variables + " exec '" + java + "' \"$@\"\n");
    return Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
  }
}
