package dev.tarn.cli;

import dev.tarn.CleanupReport;
import dev.tarn.CompactionReport;
import dev.tarn.MaintenanceReport;
import dev.tarn.Row;
import dev.tarn.SetAsideGeneration;
import dev.tarn.Table;
import dev.tarn.VerificationReport;
import java.time.Duration;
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
      description = "Merge, compact, optimize indexes and clean up, as far as is needed.")
  static final class Maintain extends TableCommand {
    @Mixin Age age;

    @Override
    void run(Table table) {
      MaintenanceReport report = table.maintain(age.olderThan);
      print(
          Row.builder()
              .set("generations_merged", report.generationsMerged())
              .set("compaction", describe(report.compaction()))
              .set("indexes_optimized", report.indexesOptimized())
              .set("cleanup", describe(report.cleanup())));
    }
  }

  @Command(name = "merge-wal", description = "Move all pending rows into the base.")
  static final class MergeWal extends TableCommand {
    @Override
    void run(Table table) {
      printVersion(table.mergeWal());
    }
  }

  @Command(
      name = "compact",
      description = "Join small files, and rewrite those with deleted rows or outdated columns.")
  static final class Compact extends TableCommand {
    @Override
    void run(Table table) {
      print(describe(table.compact()));
    }
  }

  @Command(
      name = "cleanup",
      description = "Delete old versions, and the files that no other version or tag needs.")
  static final class Cleanup extends TableCommand {
    @Mixin Age age;

    @Option(names = "--dry-run", description = "Only say what would be deleted.")
    boolean isDryRun;

    @Override
    void run(Table table) {
      print(describe(isDryRun ? table.cleanupDryRun(age.olderThan) : table.cleanup(age.olderThan)));
    }
  }

  @Command(
      name = "prewarm",
      description = "Load the keys and indexes into the cache that TARN_CACHE names.")
  static final class Prewarm extends TableCommand {
    @Override
    void run(Table table) {
      table.prewarm();
    }
  }

  @Command(name = "verify", description = "Read everything, and check checksums, keys and indexes.")
  static final class Verify extends TableCommand {
    @Override
    void run(Table table) {
      VerificationReport report = table.verify();
      print(
          Row.builder()
              .set("version", report.version())
              .set("versions", report.versions())
              .set("files", report.files())
              .set("base_rows", report.baseRows())
              .set("problems", report.problems()));
      report.problems().forEach(problem -> console().errors().println("tarn: " + problem));
      exitCode = report.isSound() ? 0 : Main.FAILED;
    }
  }

  @Command(
      name = "set-aside",
      description = "Give up the rows of WAL generations that are corrupt, and list their keys.")
  static final class SetAside extends TableCommand {
    @Override
    void run(Table table) {
      for (SetAsideGeneration generation : table.setAsideCorruptGenerations()) {
        print(
            Row.builder()
                .set("generation", generation.name())
                .set("problem", generation.problem())
                .set("copy", generation.copyUri().orElse(null))
                .set("keys", generation.keys().orElse(null)));
      }
    }
  }

  static final class Age {
    private static final Pattern FORM = Pattern.compile("(\\d{1,6})([smhd])");

    Duration olderThan = Table.DEFAULT_CLEANUP_AGE;

    @Option(
        names = "--older-than",
        paramLabel = "AGE",
        description =
            "Spare what was replaced or begun within this time: 30s, 15m, 12h, or by default 7d.")
    void parse(String text) {
      Matcher age = FORM.matcher(text.equals("0") ? "0s" : text);
      if (!age.matches()) {
        throw new TypeConversionException(
            "an age is a number and s, m, h or d, not \"" + text + "\"");
      }
      olderThan = Duration.parse((age.group(2).equals("d") ? "P" : "PT") + age.group());
    }
  }

  private static Row describe(CompactionReport report) {
    return Row.builder()
        .set("version", report.version())
        .set("fragments_removed", report.fragmentsRemoved())
        .set("fragments_added", report.fragmentsAdded())
        .set("rows_purged", report.rowsPurged())
        .build();
  }

  private static Row describe(CleanupReport report) {
    return Row.builder()
        .set("oldest_version", report.oldestVersion())
        .set("versions", report.versions())
        .set("generations", report.generations())
        .set("files", report.files())
        .set("bytes", report.bytes())
        .build();
  }
}
