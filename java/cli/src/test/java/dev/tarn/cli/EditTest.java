package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EditTest extends Commands {
  @BeforeEach
  void createTable() throws IOException {
    outputOf("import URI " + file("a.csv", "id,title,views\n1,one,5\n2,two,0\n") + " --key id");
  }

  private String table() {
    return outputOf("get URI 1 2 --format csv");
  }

  @Test
  void putSetsWhatARowNamesAndANullClears() {
    assertThat(outputOf("put URI {\"id\":1,\"Title\":null} {\"id\":2,\"views\":1} {\"id\":3}"))
        .isEqualTo("{\"version\":2,\"inserted\":1,\"updated\":2,\"deleted\":0}\n");
    assertThat(table()).isEqualTo("id,title,views\n1,,5\n2,two,1\n");
  }

  @Test
  void aBadLineOnStdinChangesNothing() {
    String before = table();
    Outcome outcome = run("{\"id\": 1, \"views\": 6}\n{\"views\": 7}\n".getBytes(UTF_8), "put URI");

    assertThat(outcome.exitCode()).isEqualTo(2);
    assertThat(outcome.errors()).contains("line 2", "\"id\" is missing");
    assertThat(table()).isEqualTo(before);
  }

  @Test
  void aConditionThatFailsHasItsOwnExitCodeAndNamesTheKey() {
    Outcome outcome = run("remove URI 2 1 --if views=0");
    assertThat(outcome.exitCode()).isEqualTo(10);
    assertThat(outcome.errors()).contains("key 1 has a row that doesn't meet \"views=0\"");
    assertThat(run("put URI {\"id\":2} --if-absent").exitCode()).isEqualTo(10);

    assertThat(outputOf("remove URI 2 --if views=0")).contains("\"deleted\":1");
    outputOf("put URI {\"id\":2} --if-absent");
    outputOf("put URI {\"id\":1,\"views\":6} --if views=5");
    assertThat(table()).isEqualTo("id,title,views\n1,one,6\n2,,\n");
  }
}
