"""Settings of the MQTT connection."""

from __future__ import annotations

from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from edge.settings.section import Section, SettingsPath


class MqttSettings(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    host: str = "127.0.0.1"
    """The broker's host name or address."""
    port: int = Field(1883, ge=1, le=65535)
    """The broker's port. With TLS it is usually 8883."""
    username: str | None = None
    """The name to log in with."""
    password: SecretStr | None = None
    """The password. Prefer password_file, which can be kept from other users."""
    password_file: SettingsPath | None = None
    """A file that holds the password."""
    tls: bool = False
    """Encrypt the connection, and check the broker's certificate and name."""
    ca_file: SettingsPath | None = None
    """The authority that signed the broker's certificate (PEM). By default, the system's."""
    cert_file: SettingsPath | None = None
    """The station's certificate (PEM), for a broker that asks for one."""
    key_file: SettingsPath | None = None
    """That certificate's unencrypted key (PEM), unless cert_file holds it too."""

    @field_validator("host")
    @classmethod
    def _bare_host(cls, host: str) -> str:
        if not host or host.count(":") == 1 or any(sign in host for sign in "/@ "):
            raise ValueError("write the host alone, such as broker.local; the port has its own key")
        return host

    @model_validator(mode="after")
    def _consistent(self) -> MqttSettings:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("certificates are used only with TLS; add 'tls: true'")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        return self
