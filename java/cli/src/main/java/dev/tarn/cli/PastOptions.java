package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import dev.tarn.TableOptions;
import java.time.OffsetDateTime;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that open a table as it was. */
final class PastOptions {
  @Option(names = "--version", paramLabel = "N", description = "Read this version.")
  @Nullable Long version;

  @Option(names = "--tag", paramLabel = "T", description = "Read what this tag keeps.")
  @Nullable String tag;

  @Option(
      names = "--as-of",
      paramLabel = "TIME",
      description =
          "Read the version of that time, such as 2026-01-31T12:00Z. It lacks the rows that were pending then.")
  @Nullable OffsetDateTime time;

  TableOptions apply(TableOptions options) {
    if (Stream.of(version, tag, time).filter(Objects::nonNull).count() > 1) {
      throw new InvalidInputException("give only one of --version, --tag and --as-of");
    }
    if (version != null) {
      return options.atVersion(version);
    } else if (tag != null) {
      return options.atTag(tag);
    }
    return time == null ? options : options.asOf(time.toInstant());
  }
}
