package dev.muster.model.access;

import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.muster.api.v1.ContainerSettings;
import org.junit.jupiter.api.Test;

class ContainerSettingsGrantsTest {
  @Test
  void everySettingIsKnownAsConfinedOrAsNeedingAGrant() {
    ContainerSettings none = ContainerSettings.getDefaultInstance();
    for (var field : ContainerSettings.getDescriptor().getFields())
      assertThatNoException().isThrownBy(() -> ContainerSettingsGrants.of(none, field));
  }
}
