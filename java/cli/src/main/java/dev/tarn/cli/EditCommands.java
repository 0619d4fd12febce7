package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tarn.Edit;
import dev.tarn.InvalidInputException;
import dev.tarn.JsonRows;
import dev.tarn.Row;
import dev.tarn.Table;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that change a few rows by key, each in one edit. */
final class EditCommands {
  private EditCommands() {}

  private abstract static class Conditional extends TableCommand {
    @Option(
        names = "--if",
        paramLabel = "SQL",
        description = "Change nothing unless each key has a row for which this is true.")
    @Nullable String condition;

    Edit withCondition(Edit edit, Object key) {
      return condition == null ? edit : edit.expect(key, condition);
    }
  }

  @Command(
      name = "put",
      description = {
        "Insert a few rows, or set the columns that they have. All or nothing.",
        "A null clears a column."
      },
      footer = {
        "tarn put photos '{\"id\": \"a\", \"views\": 8}' --if \"views = 7\"",
        "tarn put photos < rows.jsonl"
      })
  static final class Put extends Conditional {
    /** They are all held in memory. */
    private static final int MAX_ROWS = 100_000;

    @Parameters(
        index = "1..*",
        paramLabel = "JSON",
        description = "An object for each row. Without any, they are read from stdin.")
    List<String> objects = List.of();

    @Option(names = "--if-absent", description = "Change nothing if one of the keys has a row.")
    boolean expectsAbsent;

    @Override
    void run(Table table) throws IOException {
      if (expectsAbsent && condition != null) {
        throw new InvalidInputException("give either --if or --if-absent");
      }
      String keyColumn = KeyText.column(table, uri);
      InputStream json =
          objects.isEmpty()
              ? console().input
              : new ByteArrayInputStream(String.join("\n", objects).getBytes(UTF_8));
      Edit edit = table.edit();
      try (JsonRows rows = table.readJson(json)) {
        int count = 0;
        for (Row row = rows.nextAsGiven(); row != null; row = rows.nextAsGiven()) {
          if (++count > MAX_ROWS) {
            throw new InvalidInputException(
                "put takes at most " + MAX_ROWS + " rows; use merge-insert for more");
          }
          Object key = KeyText.of(row, keyColumn, rows.line());
          edit = (expectsAbsent ? edit.expectAbsent(key) : withCondition(edit, key)).put(row);
        }
      }
      print(edit.commit());
    }
  }

  @Command(
      name = "remove",
      description = "Delete a few rows by key. All or nothing.",
      footer = "tarn remove photos a b --if \"views = 0\"")
  static final class Remove extends Conditional {
    @Parameters(
        index = "1..*",
        arity = "1..*",
        paramLabel = "KEY",
        description = "One that has no row is passed over.")
    List<String> keys;

    @Override
    void run(Table table) throws IOException {
      Edit edit = table.edit();
      for (Object key : KeyText.parseAll(keys, table)) {
        edit = withCondition(edit, key).remove(key);
      }
      print(edit.commit());
    }
  }
}
