package dev.tarn.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.Columns;
import dev.tarn.JsonRows;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.Table;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How values are understood is tested with the native library. */
class IngestTest extends Commands {
  @BeforeEach
  void createTable() throws IOException {
    outputOf("import URI " + file("a.csv", "id,title,day\n1,base,2024-01-31\n") + " --key id");
  }

  @Test
  void aRowWhoseKeyIsThereIsDroppedWithANote() {
    assertThat(ingest("{\"id\": 2, \"title\": \"pending\"}")).isEqualTo(new Outcome(0, "2\n", ""));

    Outcome outcome =
        ingest(
            """
            {"id": 1, "title": "later"}
            {"id": 2, "title": "later"}
            {"id": 3, "title": "first"}
            {"id": 3, "title": "later"}
            """);

    String note = "tarn: line %d: the key %d is there already, so this row was dropped\n";
    assertThat(outcome)
        .isEqualTo(
            new Outcome(
                0,
                "1\n2\n3\n3\n",
                note.formatted(1, 1) + note.formatted(2, 2) + note.formatted(4, 3)));
    outputOf("merge-wal URI");
    assertThat(outputOf("get URI 1 2 3 --columns title --format csv"))
        .isEqualTo("title\nbase\npending\nfirst\n");
  }

  @Test
  void itTakesWhatAnImportTakes() throws IOException {
    String rows = "[{\"ID\": \"2\", \"Title\": 1.50, \"day\": \"31-Jan-2024\"},\n{\"ID\": 3}]";
    outputOf("copy URI URI-imported");
    outputOf("import URI-imported " + file("a.json", rows) + " --mode append");

    assertThat(ingest(rows)).isEqualTo(new Outcome(0, "2\n3\n", ""));
    assertThat(outputOf("scan URI")).isEqualTo(outputOf("scan URI-imported")).hasLineCount(3);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aByteOrderMarkNamesTheEncoding(String name) {
    byte[] row = "\uFEFF{\"id\": 2, \"title\": \"é😀\"}".getBytes(Charset.forName(name));

    assertThat(run(row, "ingest URI").errors()).isEmpty();
    assertThat(outputOf("get URI 2 --columns title --format csv")).isEqualTo("title\né😀\n");
  }

  @Test
  void itsReaderKnowsAColumnThatWasAddedMeanwhile() throws IOException {
    InputStream json =
        new ByteArrayInputStream("{\"id\": 2, \"n\": 5}".getBytes(StandardCharsets.UTF_8));
    try (Session reading = Session.builder().build();
        Session changing = Session.builder().build();
        Table table = reading.open(uri);
        JsonRows rows = table.readJson(json)) {
      changing.open(uri).addColumns(Columns.field("n", "int64"));

      assertThat(rows.next()).isEqualTo(Row.of(Map.of("id", 2L, "n", 5L)));
      assertThat(rows.next()).isNull();
    }
  }
}
