package dev.tarn.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Folders;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Imports and exports. How text is understood is tested with the native library. */
class FilesTest extends Commands {
  @ParameterizedTest
  @ValueSource(strings = {"parquet", "arrow", "jsonl", "csv", "tsv"})
  void whatIsExportedImportsAsItWas(String extension) throws Exception {
    outputOf("import URI " + parquet(CommandTest.EVERY_TYPE) + " --key id");
    Path scanned = folder.resolve("scanned." + extension);
    Path got = folder.resolve("got." + extension);
    assertThat(outputOf("scan URI --output " + scanned) + outputOf("get URI a --output " + got))
        .isEmpty();

    outputOf("import URI " + scanned + " --mode overwrite");
    assertThat(outputOf("scan URI")).isEqualTo(CommandTest.EVERY_TYPE_JSON);
    assertThat(run(Files.readAllBytes(got), "import URI - --mode overwrite").errors()).isEmpty();
    assertThat(outputOf("scan URI")).isEqualTo(CommandTest.EVERY_TYPE_JSON);
  }

  @Test
  void aLargeExportIsParquetThatOthersRead() throws Exception {
    Path original =
        parquet(
            "select id, string_agg(md5(id || '-' || n), '') as text from range(25000) a(id), range(100) b(n) group by id");
    Path exported = folder.resolve("out.parquet");
    outputOf("import URI " + original);
    outputOf("scan URI --output " + exported);

    String differing =
        "select count(*) from ((from '%1$s' except all from '%2$s') union all (from '%2$s' except all from '%1$s'))"
            .formatted(original, exported);
    outputOf(
        "import URI-check "
            + parquet(
                "select (%s) as n, count(distinct row_group_id) > 1 as cut from parquet_metadata('%s')"
                    .formatted(differing, exported)));
    assertThat(outputOf("scan URI-check")).isEqualTo("{\"n\":0,\"cut\":true}\n");
  }

  @Test
  void filesAndFoldersAreReadFromAStore() throws Exception {
    moveToS3();
    outputOf(
        "import URI " + parquet("select range as id, [range, 1]::float[] as v from range(1000)"));
    String file =
        outputOf("files URI --format csv").lines().toList().get(1).replaceFirst(",.*", "");

    assertThat(
            outputOf("import " + folder.resolve("a") + " " + file)
                + outputOf("import URI-b URI/data"))
        .isEqualTo("{\"version\":1,\"rows\":1000}\n".repeat(2));
    assertThat(run("import URI-c URI").errors()).contains("holds a Tarn table");
    assertThat(run("import URI-c URI/none.csv"))
        .matches(
            outcome ->
                outcome.exitCode() == 2 && outcome.errors().endsWith("no such file or folder\n"));
    storage.replaceAll(option -> option.replaceFirst("(secret_access_key=).*", "$1wrong"));
    assertThat(run("import " + folder.resolve("d") + " " + file).exitCode()).isEqualTo(6);
  }

  @Test
  void aFaultLateInTheFilesLeavesTheTableAsItWas() throws Exception {
    outputOf("import URI " + file("first.csv", "id,n\n0,0\n") + " --key id");
    List<Path> before = Folders.files(Path.of(uri));
    Path good =
        file(
            "good.csv",
            IntStream.range(1, 20_000)
                .mapToObj(id -> id + ",1\n")
                .collect(joining("", "ID, N\n", "")));
    Path bad = file("bad.csv", "id,n\n-1,1\n-2,many\n");

    assertThat(run("import URI " + good + " " + bad + " --mode append"))
        .isEqualTo(
            new Outcome(
                2,
                "",
                "tarn: "
                    + uri
                    + ": "
                    + bad
                    + ": line 3, column \"n\": \"many\" is not an integer that fits int64\n"));
    assertThat(run("import URI " + file("more.csv", "id,m\n1,1") + " --mode append").errors())
        .contains("more.csv: unknown column \"m\"");
    assertThat(run("import URI " + good))
        .matches(outcome -> outcome.exitCode() == 4 && outcome.errors().contains("--mode append"));
    assertThat(Folders.files(Path.of(uri))).isEqualTo(before);
  }

  @Test
  void anUpsertKeepsWhatALineLeavesOut() throws Exception {
    outputOf("import URI " + file("a.csv", "id;a;b\n1;x;0,5\n2;y;1\n") + " --key id");
    outputOf(
        "import URI "
            + file("b.jsonl", "{\"id\": 1, \"a\": null}\n{\"id\": 2, \"b\": 7}")
            + " --mode upsert");

    assertThat(outputOf("get URI 1 2 --format csv")).isEqualTo("id,a,b\n1,,0.5\n2,y,7.0\n");
  }

  @Test
  void optionsSettleWhatAFileLeavesOpen() throws Exception {
    Path file =
        Files.write(
            folder.resolve("odd.dat"),
            "skipped\né:1/2/24:1.234:?:[1,2]\n".getBytes(StandardCharsets.ISO_8859_1));
    outputOf(
        "import URI "
            + file
            + " --input-format csv --encoding latin1 --delimiter : --skip-lines 1 --names a,d,n,s,v --date-order dmy --decimal-mark comma --null-text ? --type v=vector(2)");

    assertThat(outputOf("scan URI"))
        .isEqualTo("{\"a\":\"é\",\"d\":\"2024-02-01\",\"n\":1234,\"s\":null,\"v\":[1.0,2.0]}\n");
  }

  @Test
  void csvHasNoLiveFormulaUnlessItIsRaw() throws Exception {
    String raw = "=h,n\n=1+1,-1\n@a,1\n\" +b\",1\n\"\tc\",1\n-2+3,1\n-2.5,1\n\"a;=1\",1\n\"\",1\n";
    outputOf("import URI " + file("a.csv", raw));

    assertThat(outputOf("scan URI --format csv"))
        .isEqualTo(
            "'=h,n\n'=1+1,-1\n'@a,1\n' +b,1\n\"'\tc\",1\n'-2+3,1\n-2.5,1\n\"a;=1\",1\n\"\",1\n");
    assertThat(outputOf("scan URI --format csv --raw")).isEqualTo(raw);
    assertThat(outputOf("scan URI --format csv --columns n --limit 0")).isEqualTo("n\n");
  }

  @Test
  void aFailedExportLeavesTheOldFile() throws Exception {
    outputOf("import URI " + file("a.csv", "id\n1\n"));
    Path old =
        Files.writeString(Files.createDirectory(folder.resolve("out")).resolve("a.csv"), "old");

    assertThat(run("scan URI --columns none --output " + old).exitCode()).isEqualTo(2);
    assertThat(run("scan URI --output " + old + ".xlsx").errors()).contains("name it .parquet");
    assertThat(run("scan URI --format csv --output /dev/full").exitCode()).isEqualTo(5);
    assertThat(Folders.files(old.getParent())).containsExactly(old);
    assertThat(old).hasContent("old");
  }
}
