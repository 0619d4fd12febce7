package dev.tarn.cli;

import static java.util.stream.Collectors.joining;

import dev.tarn.InvalidInputException;
import dev.tarn.Row;
import dev.tarn.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;

/**
 * One thread parses while the other writes all that has been parsed, so no row waits for more
 * input.
 */
@Command(
    name = "ingest",
    description = {
      "Write JSON lines from stdin to the WAL, and print each key once its row is durable.",
      "It stops at a bad line, with every line before it written."
    },
    footer = "tarn ingest photos < rows.jsonl")
final class IngestCommand extends TableCommand {
  private static final int MAX_ROWS_AT_ONCE = 1024;

  private record Line(int number, Row row) {}

  @Override
  void run(Table table) throws IOException, InterruptedException {
    String key =
        table
            .keyColumn()
            .orElseThrow(() -> new InvalidInputException(uri + ": the table has no key column"));
    JsonInput input = new JsonInput(console().input, table.schema());
    BlockingQueue<Line> parsed = new ArrayBlockingQueue<>(MAX_ROWS_AT_ONCE);
    FutureTask<Boolean> parsing =
        new FutureTask<>(
            () -> {
              for (Row row = input.next(); row != null; row = input.next()) {
                parsed.put(new Line(input.line(), row));
              }
              return true;
            });
    Thread parser = new Thread(parsing, "tarn-parser");
    parser.setDaemon(true);
    parser.start();

    try {
      while (!parsing.isDone() || !parsed.isEmpty()) {
        Line first = parsed.poll(20, TimeUnit.MILLISECONDS);
        if (first != null) {
          List<Line> lines = new ArrayList<>(List.of(first));
          parsed.drainTo(lines, MAX_ROWS_AT_ONCE);
          ingest(table, key, lines);
        }
      }
      parsing.get();
    } catch (ExecutionException failure) {
      throw failure.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(failure);
    } finally {
      parser.interrupt();
    }
  }

  /**
   * Halves a group that is refused, until the line at fault stands alone or repeated keys are
   * apart.
   */
  private void ingest(Table table, String key, List<Line> lines) throws IOException {
    try {
      table.ingest(lines.stream().map(Line::row).toList());
    } catch (InvalidInputException refusal) {
      if (lines.size() == 1) {
        throw new InvalidInputException(
            "line " + lines.get(0).number() + ": " + refusal.getMessage());
      }
      ingest(table, key, lines.subList(0, lines.size() / 2));
      ingest(table, key, lines.subList(lines.size() / 2, lines.size()));
      return;
    }
    console()
        .text()
        .append(
            lines.stream().map(line -> Json.text(line.row().get(key)) + "\n").collect(joining()))
        .flush();
  }
}
