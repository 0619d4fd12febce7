package dev.tarn.cli;

import dev.tarn.CleanupReport;
import dev.tarn.CompactionReport;
import dev.tarn.MaintenanceReport;
import dev.tarn.Row;
import dev.tarn.Table;
import dev.tarn.VerificationReport;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The commands that keep a table small, quick and sound. */
final class MaintenanceCommands {
  private MaintenanceCommands() {}

  @Command(
      name = "maintain",
      description = "Merge, compact, optimize indexes and clean up, as far as is needed.",
      footer = "tarn maintain photos")
  static final class Maintain extends TableCommand {
    @Mixin Age age;

    @Override
    void run(Table table) throws IOException {
      MaintenanceReport report =
          progress()
              .during(
                  "Maintaining",
                  () -> age.olderThan.map(table::maintain).orElseGet(table::maintain));
      print(
          Row.builder()
              .set("generations_merged", report.generationsMerged())
              .set("compaction", describe(report.compaction()).build())
              .set("indexes_optimized", report.indexesOptimized())
              .set("cleanup", describe(report.cleanup()).build()));
    }
  }

  @Command(
      name = "merge-wal",
      description = "Move all pending rows into the base.",
      footer = "tarn merge-wal photos")
  static final class MergeWal extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      printVersion(progress().during("Merging", table::mergeWal));
    }
  }

  @Command(
      name = "compact",
      description = "Join small files, and rewrite those with deleted rows or outdated columns.",
      footer = "tarn compact photos")
  static final class Compact extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      print(describe(progress().during("Compacting", table::compact)));
    }
  }

  @Command(
      name = "cleanup",
      description = "Delete old versions, and the files that no other version or tag needs.",
      footer = "tarn cleanup photos --older-than 12h --dry-run")
  static final class Cleanup extends TableCommand {
    @Mixin Age age;

    @Option(names = "--dry-run", description = "Only say what would be deleted.")
    boolean isDryRun;

    @Override
    void run(Table table) throws IOException {
      print(
          describe(
              progress()
                  .during(
                      "Cleaning up",
                      () ->
                          isDryRun
                              ? age.olderThan
                                  .map(table::cleanupDryRun)
                                  .orElseGet(table::cleanupDryRun)
                              : age.olderThan.map(table::cleanup).orElseGet(table::cleanup))));
    }
  }

  @Command(
      name = "prewarm",
      description = "Load the keys and indexes into the cache that TARN_CACHE names.",
      footer = "TARN_CACHE=/var/cache/tarn tarn prewarm s3://lake/photos")
  static final class Prewarm extends TableCommand {
    @Override
    void run(Table table) {
      progress().run("Loading", table::prewarm);
    }
  }

  @Command(
      name = "verify",
      description = "Read everything, and check checksums, keys and indexes.",
      footer = "tarn verify photos")
  static final class Verify extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      VerificationReport report = progress().during("Verifying", table::verify);
      print(
          Row.builder()
              .set("version", report.version())
              .set("versions", report.versions())
              .set("files", report.files())
              .set("base_rows", report.baseRows())
              .set("problems", report.problems()));
      report.problems().forEach(console()::complain);
      exitCode = report.isSound() ? ExitCode.DONE : ExitCode.CORRUPT;
    }
  }

  @Command(
      name = "set-aside",
      description = "Give up the rows of WAL generations that are corrupt, and list their keys.",
      footer = "tarn set-aside photos")
  static final class SetAside extends TableCommand {
    @Override
    void run(Table table) throws IOException {
      printAll(
          table.setAsideCorruptGenerations().stream()
              .map(
                  generation ->
                      Row.builder()
                          .set("generation", generation.name())
                          .set("problem", generation.problem())
                          .set("copy", generation.copyUri().orElse(null))
                          .set("keys", generation.keys().orElse(null))));
    }
  }

  static final class Age {
    private static final Pattern FORM = Pattern.compile("(\\d{1,6})([smhd])");

    Optional<Duration> olderThan = Optional.empty();

    @Option(
        names = "--older-than",
        paramLabel = "AGE",
        description =
            "Spare what was replaced or begun within this time: 30s, 15m, 12h, 7d. By default the retention, or 7d.")
    void parse(String text) {
      Matcher age = FORM.matcher(text.equals("0") ? "0s" : text);
      if (!age.matches()) {
        throw new TypeConversionException(
            "an age is a number and s, m, h or d, not \"" + text + "\"");
      }
      olderThan =
          Optional.of(Duration.parse((age.group(2).equals("d") ? "P" : "PT") + age.group()));
    }
  }

  private static Row.Builder describe(CompactionReport report) {
    return Row.builder()
        .set("version", report.version())
        .set("fragments_removed", report.fragmentsRemoved())
        .set("fragments_added", report.fragmentsAdded())
        .set("rows_purged", report.rowsPurged());
  }

  private static Row.Builder describe(CleanupReport report) {
    return Row.builder()
        .set("oldest_version", report.oldestVersion())
        .set("versions", report.versions())
        .set("generations", report.generations())
        .set("files", report.files())
        .set("bytes", report.bytes());
  }
}
