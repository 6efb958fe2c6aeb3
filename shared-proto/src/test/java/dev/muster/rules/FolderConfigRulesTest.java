package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.Folder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FolderConfigRulesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {path: ''}                                  | is not a name
          {path: '..'}                                | is not a name
          {path: '/a'}                                | is not a name
          {path: 'a/b'}                               | is not a name
          {path: 'a'}, {path: 'a/../b'}               | is not a name
          {path: 'a' link: 'b'}, {path: 'a/c'}        | is not a name
          {path: 'a' content: ''}, {path: 'a/c'}      | is not a name
          {path: 'a'}, {path: 'a' link: 'b'}          | is given twice
          {path: 'a' link: ''}                        | points to nothing
          """)
  void everyEntryMustLieInAFolderBeforeIt(String entries, String fault) throws Exception {
    assertThat(
            FolderConfigRules.validate(TextFormat.parse("entries [" + entries + "]", Folder.class)))
        .get()
        .asString()
        .contains(fault);
  }
}
