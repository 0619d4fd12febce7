package dev.tarn.cli;

import dev.tarn.Changes;
import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.TableOptions;
import java.io.IOException;
import java.io.Writer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command whose first argument is a table's place. */
abstract class UriCommand implements Callable<Integer> {
  @Parameters(
      index = "0",
      paramLabel = "URI",
      description = "A path, or a URI such as s3://BUCKET/PREFIX.")
  String uri;

  @Option(
      names = "-o",
      order = 97,
      paramLabel = "KEY=VALUE",
      description = "A storage option, such as aws_endpoint=URL.")
  Map<String, String> storage = new LinkedHashMap<>();

  @Option(
      names = "--format",
      order = 96,
      paramLabel = "FORMAT",
      description =
          "Of the results: table, jsonl, csv or tsv, and for rows also parquet or arrow. By default a table on a terminal, and otherwise jsonl.")
  @Nullable Format format;

  @Spec CommandSpec spec;

  ExitCode exitCode = ExitCode.DONE;

  /** Its own, since closing it waits for the second cache. */
  @SuppressWarnings("NullAway.Init")
  Session session;

  abstract void run() throws IOException, InterruptedException;

  @Override
  public final Integer call() throws IOException, InterruptedException {
    if (format().isBinary() && !(this instanceof RowsCommand)) {
      throw new InvalidInputException("only scan, get and search write " + format);
    }
    try (Session own = Session.builder().build()) {
      session = own;
      run();
    }
    return exitCode.number;
  }

  Console console() {
    return main().console;
  }

  Progress progress() {
    return new Progress(console(), session);
  }

  TableOptions options() {
    return TableOptions.of(storage);
  }

  Format format() {
    return format != null ? format : console().terminal.hasOutput() ? Format.TABLE : Format.JSONL;
  }

  void printVersion(long version) throws IOException {
    print(Row.builder().set("version", version));
  }

  void print(Changes changes) throws IOException {
    print(
        Row.builder()
            .set("version", changes.version())
            .set("inserted", changes.inserted())
            .set("updated", changes.updated())
            .set("deleted", changes.deleted()));
  }

  /** For a command that has one result. */
  void print(Row.Builder result) throws IOException {
    if (format() == Format.TABLE) {
      TableResults.writeRecord(console().text(), result.build());
    } else {
      printAll(Stream.of(result));
    }
  }

  void printAll(Stream<Row.Builder> rows) throws IOException {
    Results results = textResults(format(), console().text(), false, List.of());
    for (Iterator<Row.Builder> left = rows.iterator(); left.hasNext(); ) {
      results.add(left.next().build());
    }
    results.finish();
  }

  Results textResults(Format chosen, Writer output, boolean isRaw, List<String> columns)
      throws IOException {
    return switch (chosen) {
      case TABLE ->
          new TableResults(
              output,
              console().terminal.hasOutput() ? console().terminal.columns() : Integer.MAX_VALUE);
      case CSV, TSV -> new CsvResults(output, chosen == Format.CSV ? ',' : '\t', isRaw, columns);
      default -> new JsonResults(output);
    };
  }

  private Main main() {
    return (Main) spec.root().userObject();
  }
}
