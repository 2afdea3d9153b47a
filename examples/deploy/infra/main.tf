# terraform_data needs no provider and no network. The state is a file in this folder.

variable "replicas" {
  type    = number
  default = 2
}

variable "app_version" {
  type    = string
  default = "1.0.0"
}

variable "database_engine" {
  type    = string
  default = "postgres"
}

resource "terraform_data" "database" {
  input            = var.database_engine
  triggers_replace = var.database_engine
}

resource "terraform_data" "web" {
  count = var.replicas
  input = { version = var.app_version, database = terraform_data.database.id }
}
