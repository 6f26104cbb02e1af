"""Where in Google's cloud the warehouse lives, and the clients that reach it."""

from dataclasses import dataclass

import google.auth
import grpc
from google.auth.credentials import AnonymousCredentials, Credentials
from google.cloud import bigquery
from google.cloud.bigquery_storage_v1 import BigQueryReadClient
from google.cloud.bigquery_storage_v1.services.big_query_read.transports import (
    BigQueryReadGrpcTransport,
)
from google.cloud.bigquery_storage_v1.services.big_query_write import BigQueryWriteAsyncClient
from google.cloud.bigquery_storage_v1.services.big_query_write.transports import (
    BigQueryWriteGrpcAsyncIOTransport,
)

from loaders.warehouse.bigquery.errors import translated

_SCOPES = ["https://www.googleapis.com/auth/bigquery"]
_ANY_SIZE = [("grpc.max_receive_message_length", -1)]


@dataclass(frozen=True)
class Emulator:
    rest_url: str
    grpc_address: str


@dataclass(frozen=True)
class Project:
    """Its fields go into SQL as they are, so whoever makes one has checked their shape."""

    id: str
    location: str
    dataset_prefix: str
    max_bytes_billed: int
    emulator: Emulator | None = None

    def dataset(self, layer: str) -> str:
        return f"{self.id}.{self.dataset_prefix}{layer}"

    def table(self, name: str) -> str:
        """A bronze table, as the REST API names it."""
        return f"{self.dataset('bronze')}.{name}"

    def quoted(self, name: str) -> str:
        """A bronze table, as SQL names it."""
        return f"`{self.table(name)}`"

    def path(self, name: str) -> str:
        """A bronze table, as the Storage API names it."""
        return f"projects/{self.id}/datasets/{self.dataset_prefix}bronze/tables/{name}"

    def find_credentials(self) -> Credentials:
        """Google's default credentials. Blocks. For an emulator nothing is looked up."""
        if self.emulator:
            return AnonymousCredentials()
        with translated():
            return google.auth.default(scopes=_SCOPES)[0]

    def rest_client(self, credentials: Credentials) -> bigquery.Client:
        options = {"api_endpoint": self.emulator.rest_url} if self.emulator else None
        return bigquery.Client(self.id, credentials, location=self.location, client_options=options)

    def write_client(self, credentials: Credentials) -> BigQueryWriteAsyncClient:
        """Belongs to the event loop that is running."""
        if not self.emulator:
            return BigQueryWriteAsyncClient(credentials=credentials)
        channel = grpc.aio.insecure_channel(self.emulator.grpc_address)
        return BigQueryWriteAsyncClient(
            transport=BigQueryWriteGrpcAsyncIOTransport(channel=channel)
        )

    def read_client(self, credentials: Credentials) -> BigQueryReadClient:
        if not self.emulator:
            return BigQueryReadClient(credentials=credentials)
        channel = grpc.insecure_channel(self.emulator.grpc_address, _ANY_SIZE)
        return BigQueryReadClient(transport=BigQueryReadGrpcTransport(channel=channel))
