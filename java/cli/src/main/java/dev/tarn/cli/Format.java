package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import dev.tarn.Scan;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Locale;

/** How results are written. */
enum Format {
  TABLE,
  JSONL,
  CSV,
  TSV,
  PARQUET,
  ARROW;

  static Format of(Path file) {
    return switch (file.toString().toLowerCase(Locale.ROOT).replaceFirst("(?s).*\\.", "")) {
      case "jsonl", "ndjson", "json" -> JSONL;
      case "csv" -> CSV;
      case "tsv" -> TSV;
      case "parquet" -> PARQUET;
      case "arrow", "feather" -> ARROW;
      default ->
          throw new InvalidInputException(
              file + ": name it .parquet, .arrow, .csv, .tsv or .jsonl, or give --format");
    };
  }

  boolean isBinary() {
    return this == PARQUET || this == ARROW;
  }

  /** For a binary format. */
  void write(Scan scan, OutputStream output) throws IOException {
    if (this == PARQUET) {
      scan.writeParquet(output);
    } else {
      scan.writeArrow(output);
    }
  }

  @Override
  public String toString() {
    return Json.text(this);
  }
}
